"""Run trials in PsychoPy while Affectscope records them.

Start this script, tick its stream in Bench, press Record, then press the space bar here.
"""

from psychopy import core, event, visual
from pylsl import StreamInfo, StreamOutlet

WORDS = {"holiday": "pleasant", "accident": "unpleasant"}
QUESTIONS = {"valence": "How pleasant did you feel?", "arousal": "How stirred up did you feel?"}

# With a source id, the recorder finds the stream again if this script is restarted.
outlet = StreamOutlet(StreamInfo("PsychoPy", "Markers", 1, 0, "string", "psychopy-words"))
window = visual.Window(fullscr=True, color="black")


def show(text, marker=None):
    """Draw the text, and send the marker at the moment when it reaches the screen."""
    visual.TextStim(window, text).draw()
    if marker:
        window.callOnFlip(outlet.push_sample, [marker])
    window.flip()


show("Press the space bar to begin.")
event.waitKeys(keyList=["space"])

show("+", "baseline_start")
core.wait(60)
show("", "baseline_end")

for number, (word, condition) in enumerate(WORDS.items(), start=1):
    show("+", "fixation")
    core.wait(3)
    show(word, f'trial_start number={number} stimulus="{word}" condition={condition} scale=1..9')
    core.wait(20)
    show("", "trial_end")
    for name, question in QUESTIONS.items():
        show(f"{question}\n\n1 (least) to 9 (most)")
        if keys := event.waitKeys(maxWait=20, keyList=list("123456789")):
            outlet.push_sample([f"rating {name}={keys[0]}"])

show("Thank you.")
core.wait(2)  # LSL drops what it has not yet delivered when the outlet closes.
window.close()
