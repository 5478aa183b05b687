"""The one form that every built-in strategy takes, as the compiled likelihoods see it.

An angle x is perceived, and the body makes the turn G(x) = sign(x)·limited(slope·|x| − offset), with noise.

- `ONE_CUE`: x is `centre` with the first noise.
- `DEVIATION`: x = centre + λ − sign(λ)·χ, with the first noise on `centre` and the second on λ.
- `HEADING`: the same, but the second noise is on the threat's heading, centre + λ.
"""

ONE_CUE, DEVIATION, HEADING = range(3)

# The columns of an array of angles, which has a row for each trial. A trial's χ adds to the setting's.
CENTRE, TRIAL_DEVIATION, TRIAL_CHI, TURN = range(4)

# The entries of a setting, which is one point in the space of parameters. SIDED is 0 if χ always is.
FIRST_SIGMA, SECOND_SIGMA, MOTOR_SIGMA, CHI, SLOPE, OFFSET, LIMIT, SIDED = range(8)
