"""A gate among a project's own tests: the new model must leak no more than the last release did.

Run it with pytest in the folder that `faceaudit demo` leaves.
"""

import faceaudit


def test_the_model_leaks_no_more_than_the_last_release():
    result = faceaudit.infer("target.safetensors", "attack-sets", labels="labels.csv", verify="ids-test")
    judged = faceaudit.report(result, baseline="infer.json")
    # Not `!= "fail"`: an inconclusive audit has shown nothing.
    assert judged.verdict == "pass", judged.render()
