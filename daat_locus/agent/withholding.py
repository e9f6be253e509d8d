"""The tools of an intent that a small model is not offered, because the label or the survey rules them out."""

from daat_locus.core.turn import Turn
from daat_locus.core.words import quotations

# The label tells these apart better than the planner does.
WITHHELD_BY_LABEL = {
    "set_reminder": {"schedule_task"},
    "monitor_page": {"schedule_task", "remind"},
    "upcoming_reminders": {"schedule_task", "remind", "cancel_schedule"},
}
SHORT_FILE_BYTES = 1000


def withheld_tools(turn: Turn) -> set[str]:
    label, survey = turn.intents[-1].label, turn.intents[-1].survey
    withheld = set(WITHHELD_BY_LABEL.get(label, ()))
    if label == "edit_file" and not (survey.missing or survey.folders):
        withheld |= {"rename", "move", "copy"}
    if turn.is_question and label != "remember_fact":
        withheld |= {"remember", "correct_fact"}
    # A short file answers a question better when it is read whole than when it is searched for guessed words.
    is_short = len(survey.focus) == 1 and survey.focus[0].size <= SHORT_FILE_BYTES and not quotations(turn.text)
    if is_short and (label in ("read_file", "summarize_file") or (survey.resembles and not survey.focus[0].matches)):
        withheld.add("search_text")
    # A line that the request speaks of by its text is not to be picked by its place.
    if any(word.isalpha() for view in survey.focus for word in survey.spoken_text(view, turn.text)):
        withheld.add("delete_line_at")
    return withheld
