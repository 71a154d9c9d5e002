"""Audit a model. Run it in the folder that `faceaudit demo` leaves."""

import faceaudit

result = faceaudit.infer(
    "target.safetensors", "attack-sets", labels="labels.csv", verify="ids-test", max_leakage=0.25
)
print(faceaudit.report(result).render())
raise SystemExit(result.exit_code)
