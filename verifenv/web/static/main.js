// The address holds the state, and every change of it redraws.
"use strict";

async function main() {
  const [bench, listing] = await Promise.all([dataOf("bench"), isExported ? {} : ask("api/runs")]);
  const labelled = (ids) => Object.fromEntries(ids.map((id) => [id, titled(id)]));
  const views = { bench: "Bench", lessons: "Lessons", runs: "Your runs" };
  // An address for a run opens the viewer even where it has no runs, so that it can say so.
  const hasViewer = () => !isExported && Boolean(listing.is_watching || address().run);
  const lenses = labelled(Object.keys(bench.lenses));
  const scenarios = labelled(bench.scenarios.map((one) => one.id));
  let lessons = null;
  let loopStep = 0;
  let curves = "both";

  function state() {
    const given = address();
    const among = (options, key, usual = Object.keys(options)[0]) =>
      Object.hasOwn(options, given[key]) ? given[key] : usual;
    const asked = among(views, "view", !given.run && (given.scenario || given.lens) ? "bench" : "runs");
    const view = asked === "runs" && !hasViewer() ? "bench" : asked;
    return { ...given, view, scenario: among(scenarios, "scenario"), lens: among(lenses, "lens") };
  }
  const scenario = () => bench.scenarios.find((one) => one.id === state().scenario);

  function go(changes) {
    setAddress({ ...state(), ...changes });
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
    $('#views [data-id="runs"]').hidden = !hasViewer();
    choices($("#lens"), lenses, now.lens, (lens) => go({ lens }));
    choices($("#scenario"), scenarios, now.scenario, (id) => go({ scenario: id }));
    for (const view of ["bench", "lessons", "runs"]) $(`#view-${view}`).hidden = view !== now.view;
    $("#lenses").hidden = now.view === "runs";
    showRuns();
    if (now.view === "runs") return;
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
  wireRuns();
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
  addEventListener("popstate", draw); // after Back, Forward, a link and a pasted address
  draw();
}

main().catch(complain);
