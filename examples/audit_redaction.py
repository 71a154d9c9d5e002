"""Audit a way of redacting faces. Run it in the folder that `faceaudit demo` leaves."""

import faceaudit

result = faceaudit.redact_test(gallery="ids", probes="ids-test", method="pixelate", max_leakage=0.25)
print(faceaudit.report(result).render())
raise SystemExit(result.exit_code)
