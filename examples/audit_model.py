"""Audit a model. Run it in the folder that `faceaudit demo` leaves."""

import faceaudit

model = "target.safetensors"
attributes = faceaudit.infer(model, "attack-sets", labels="labels.csv", verify="ids-test")
members = faceaudit.membership(model, members="ids-test", strangers="strangers")
report = faceaudit.report([attributes, members], max_leakage=0.25)
print(report.render())
raise SystemExit(report.exit_code)
