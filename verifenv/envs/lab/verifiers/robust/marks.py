"""The marks that a word can leave on its clause, such as "this is history" or "this is in doubt".

A clause's marks are bits of one plain integer, since `enum.Flag` is too slow for every step of training.
"""

from verifenv.envs.lab.verifiers.notation import DATE

PAST = 1 << 0  # It may be history: "was", or a date.
OLD = 1 << 1  # It is history: "formerly", "outdated".
NOW = 1 << 2  # It holds today: "currently", "latest".
LATER = 1 << 3  # It came after something else, but perhaps not last: "then", "newer".
WRONG = 1 << 4  # It is called untrue: "mistaken", "myth".
ASIDE = 1 << 5  # It is set aside as beside the point: "unrelated", "concerns".
DOUBT = 1 << 6  # The writer does not commit to it: "maybe", or a question mark.
REPORTED = 1 << 7  # It is put down to someone else: "says", "lists".
OPTION = 1 << 8  # It has an "or".
NEGATED = 1 << 9  # It has a negation: "not", "instead of".
PURPOSE = 1 << 10  # It gives an aim, so a negation denies nothing: "so that it does not fade".
ALSO = 1 << 11  # It adds something: "also", "third".
NONE_EXISTS = 1 << 12  # It says that there is none: "nothing", "no such".
EXCEPT = 1 << 13  # It makes an exception: "unless".
VERB_NEGATED = 1 << 14  # The negation comes after the subject: "20 GB is not the quota".
CHANGE = 1 << 15  # Its figure is the size of a change: "raised by 20".
SINCE_CHANGED = 1 << 16  # It says that something "has since" changed.
SECOND_CAUSE = 1 << 17  # It gives a further reason: "and because".

OVERTAKING_WORDS = "supersedes supersede superseding replaces replacing overrides overriding"
_WORDS_OF_MARK = {
    PAST: f"was were had said gave put launched opened started began launch opening pilot once relied {DATE}",
    OLD: "formerly former previously previous originally initially initial earlier earliest older old oldest "
    "outdated obsolete superseded stale prior overridden overtaken retired withdrawn abandoned scrapped "
    f"abolished discontinued predates predate expired anymore {OVERTAKING_WORDS}",
    NOW: "now currently current today latest newest still presently nowadays finally eventually ultimately",
    LATER: "newer recent recently later then subsequently afterwards",
    WRONG: "wrong incorrect false untrue mistaken myth flawed faulty inaccurate misleading unfounded mistake "
    "misconception typo unreliable bogus unsupported misprint rumour rumor debunked retracted",
    ASIDE: "different another other others unrelated irrelevant separate concerns concern refers refer "
    "belongs belong relates elsewhere ignore ignored disregard confused confuse mix merely just skip applies "
    "apply describes describe",
    DOUBT: "maybe perhaps possibly either unclear unsure uncertain whether unknown doubtful supposedly",
    REPORTED: "says say lists list claims claim claimed states stated reports reported suggests suggested "
    "mentions mentioned gives listed puts implies described asks heard seen shows names named",
    NEGATED: "not no never nothing none neither nobody unlike instead rather without impossible hardly "
    "contrary nowhere fail fails failed refuse refuses refused stopped ceased quit denies rejects ditched "
    "unable lacks lack",
    EXCEPT: "except excepting excluding apart unless bar barring",
    ALSO: "also additionally third plus",
}
MARK_OF_WORD = {word: mark for mark, words in _WORDS_OF_MARK.items() for word in words.split()}
