// The address holds the state, and every change of it redraws.
"use strict";

async function main() {
  const [bench, names] = await Promise.all([dataOf("bench"), isExported ? [] : ask("api/runs")]);
  const labelled = (ids) => Object.fromEntries(ids.map((id) => [id, titled(id)]));
  const views = { bench: "Bench", lessons: "Lessons", ...(names.length && { runs: "Your runs" }) };
  const lenses = labelled(Object.keys(bench.lenses));
  const scenarios = labelled(bench.scenarios.map((one) => one.id));
  let lessons = null;
  let loopStep = 0;
  let curves = "both";

  function state() {
    const given = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
    const among = (options, key, usual = Object.keys(options)[0]) =>
      Object.hasOwn(options, given[key]) ? given[key] : usual;
    const view = among(views, "view", names.length && !given.scenario && !given.lens ? "runs" : "bench");
    return { ...given, view, scenario: among(scenarios, "scenario"), lens: among(lenses, "lens") };
  }
  const scenario = () => bench.scenarios.find((one) => one.id === state().scenario);

  function go(changes) {
    location.hash = new URLSearchParams({ ...state(), ...changes });
    draw();
  }

  async function drawLessons() {
    lessons ??= dataOf("lessons");
    const { levers, ...taught } = await lessons;
    const { lens } = state();
    $("#computing").hidden = true;
    showLever(levers[lens], lens);
    choices(
      $("#loop-steps"),
      LOOP.map((name, place) => `${place + 1}. ${name}`),
      loopStep,
      (step) => {
        loopStep = step;
        draw();
      },
    );
    showLoop(scenario(), lens, levers[lens], loopStep);
    choices($("#curve-choice"), { both: "Side by side", bad: "Bad", robust: "Robust" }, curves, (id) => {
      curves = id;
      draw();
    });
    showCurves(taught, curves);
    showPlayground(taught.playground);
  }

  function draw() {
    const now = state();
    choices($("#views"), views, now.view, (view) => go({ view }));
    choices($("#lens"), lenses, now.lens, (lens) => go({ lens }));
    choices($("#scenario"), scenarios, now.scenario, (id) => go({ scenario: id }));
    for (const view of ["bench", "lessons", "runs"]) $(`#view-${view}`).hidden = view !== now.view;
    $("#lenses").hidden = now.view === "runs";
    if (now.view === "runs") return showRuns(now);
    showTicks(now.lens);
    if (now.view === "lessons")
      return drawLessons().catch((error) => {
        lessons = null;
        complain(error);
      });
    showBench(bench, scenario(), now.lens);
    if (!isExported) turnLiveTo(now.scenario, now.lens);
  }

  if (isExported)
    fill($("#try"), "To score an answer of your own, run ", el("code", {}, "verifenv lab"), ".");
  else wireLive();
  for (const slider of document.querySelectorAll("[type=range]")) slider.addEventListener("input", draw);
  viewer.names = names;
  wireRuns(go, state());
  showQuiz();
  wireChecklist(() => state().lens);
  // The audits take some seconds, so they start while the bench is being read, but after the reader's model.
  function prepareLessons() {
    lessons ??= dataOf("lessons");
    lessons.catch(() => {
      lessons = null;
    });
  }
  if (state().view === "bench") setTimeout(prepareLessons, 3000);
  addEventListener("hashchange", draw);
  draw();
}

main().catch(complain);
