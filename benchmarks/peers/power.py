"""Times one power study as a whole command, in ordbench and as a loop in R.

    python benchmarks/peers/power.py RSCRIPT [REPLICATES [R_REPLICATES]]

Both draw a seven-class trial of 500 rows, fit proportional odds and apply Wald's test, on one
core. R may run fewer replicates, and its loop's time is then scaled up. It needs rms and ordinal.
"""

import subprocess
import sys
import tempfile
import time

import ordbench

R = """
suppressMessages({library(rms); library(ordinal)})
cuts <- qlogis(cumsum(c(.1, .15, .15, .15, .2, .1))); x <- rep(0:1, 250); set.seed(1)
tests <- list(
  lrm.fit = function(y) { f <- lrm.fit(x, y, compstats = FALSE); coef(f)[7]^2 / vcov(f)[7, 7] },
  orm.fit = function(y) { f <- orm.fit(x, y); coef(f)[7]^2 / tail(diag(vcov(f)), 1) },
  clm = function(y) { f <- clm(factor(y) ~ x); coef(f)[7]^2 / vcov(f)[7, 7] })
for (name in names(tests)) {
  once <- function() tests[[name]](findInterval(log(1.7) * x + rlogis(500), cuts))
  once()
  seconds <- system.time(z2 <- replicate(COUNT, once()))[["elapsed"]]
  cat(name, seconds, mean(z2 > qchisq(.95, 1)), "\\n")
}
"""


def main(rscript, replicates=20_000, in_r=500):
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "ordbench", "run", "--plugins=newton-logistic,trial"]
        command += [f"--seeds={replicates}", "--sizes=500", "--test-size=0", "--jobs=1"]
        start = time.perf_counter()
        subprocess.run([*command, "--no-html", f"--out={out}"], check=True, capture_output=True)
        ours = time.perf_counter() - start
        power = ordbench.read_results(out).table("power").rejection[0]
    print(f"ordbench {ours:6.1f} s, power {power:.3f}")
    script = R.replace("COUNT", str(in_r))
    for line in subprocess.check_output([rscript, "-"], input=script, text=True).splitlines():
        name, seconds, power = line.split()
        theirs = float(seconds) * replicates / in_r
        print(
            f"{name:8} {theirs:6.1f} s, power {float(power):.3f}: {theirs / ours:.1f} times as long"
        )


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
