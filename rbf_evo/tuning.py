"""Every constant that was found by trial, with its reason. Changing one changes results, but breaks
nothing."""

from typing import NamedTuple

# The loop

#: The finisher gets the best few candidates, and the best of this many lines of descent. Kin err alike, so
#: a committee gains more from another line than from another child.
HALL, LINES = 5, 16
#: The first generations have had too few tries to learn the validation rows. Against their committee, a
#: later one wins all votes with a lead of LATE_LEAD × log(generations / EARLY) standard errors.
EARLY, LATE_LEAD = 3, 4.0
#: Of an operator's past results, per use: about its last twenty count.
SHARE_MEMORY = 0.95
#: The part of its set share that an operator keeps, since what fails now may be needed later.
SHARE_FLOOR = 0.4
#: A further round of local search is earned by a gain of 0.3%, if three more like it would beat the parent.
ROUND_GAIN, ROUNDS_AHEAD = 0.003, 3
#: The first round mostly repairs what breeding broke, so its gain counts for 20% at most.
FIRST_ROUND_GAIN = 0.2


class Patience(NamedTuple):
    """A run with no budget stops once `generations` have gained under the share `gain`.

    It also stops at `most_generations`, and past the first generation at `most_work` operations.
    """

    generations: int
    gain: float
    most_generations: int
    most_work: float


#: Small gains on validation rows are mostly luck.
PATIENCE_VALIDATED = Patience(1, 0.015, 20, 1e11)
#: The first generation is the last if its best is no more than this share ahead of its smallest network.
LEAD_OVER_SIMPLEST = 0.025
#: Where the fitness is itself the aim, every gain is real.
PATIENCE_PLAIN = Patience(8, 0.02, 40, 5e11)
#: Without local search a generation costs a fiftieth, and gains as little.
PATIENCE_UNREFINED = Patience(50, 0.01, 1000, 5e11)
#: A target out of reach must not mean a run without end: both these generations and this work must stall.
PATIENCE_FOR_TARGET = Patience(50, 0.01, 2000, 5e11)

#: The trial run that sets `compare`'s budget: its fewest generations, enough for one migration; the turns
#: that each operator is to get, so that other seeds give it one too; and the generations to wait for them.
TRIAL_RUN = 5, 2, 50

# Folds

#: A fifth of the rows is held out, as often as it takes to judge on 600. More cost more than they tell.
FOLDS, ENOUGH_HELD_OUT = 5, 600
#: Fewer distinct rows than this are a table of cases, which holding one out would not test.
FEWEST_GROUPS = 10

# First guesses

#: Past this many inputs no full norms are tried: their cost grows with d², and their use does not.
MOST_INPUTS_FOR_FULL_NORMS = 24
#: The activations that the search chooses among. The multiquadric grows without end past the rows.
ACTIVATIONS = ("gaussian", "inverse_quadratic", "matern", "inverse_multiquadric")
#: Past this many, a first guess with full norms has fewer units in proportion. Mutation adds any that pay.
CHEAP_FULL_NORM = 12
#: A first guess has a unit for every three rows at most, or it would start out fitting noise.
ROWS_PER_UNIT = 3
#: A first guess with a norm for each input takes the most telling inputs: all that clearly tell
#: anything, or else up to one for every four rows, and up to a hundred.
ROWS_PER_INPUT, MOST_DOUBTFUL_INPUTS = 4, 100


class Recipe(NamedTuple):
    """A first guess: its `size` as a share of the largest, and factors on the usual `shrinkage` and `width`.

    With `ranks`, its inputs get curves. If `screened`, it sees only those that clearly tell anything.
    """

    norm: str
    size: float
    activation: str
    shrinkage: tuple[float, ...]
    ranks: float | None = None
    width: float = 1.0
    screened: bool = False


#: They span what tables call for: one smooth surface, local detail, a plane, few relevant inputs, nothing
#: at all. Of random recipes, these added most to a committee for their cost, the first ones most.
RECIPES = (
    Recipe("diagonal", 1.0, "matern", (3.5, 5, 0.4, 15, 0.5, 1.5, 2, 1.5), ranks=0.5, width=0.8),
    Recipe("full", 1.0, "inverse_quadratic", (1.4, 1, 0.3, 2, 1.5, 0.2, 0.7, 2), ranks=0.0),
    Recipe("euclidean", 0.0, "gaussian", (1e5, 1, 1, 1, 0, 0, 1, 1)),
    Recipe("euclidean", 0.3, "inverse_quadratic", (8, 0.7, 4, 12, 8, 0.3, 1.5, 0.7), ranks=0.25, width=1.5),
    Recipe("diagonal", 0.7, "gaussian", (7, 20, 2, 30, 16, 2, 1, 0.8)),
    Recipe("full", 1.0, "gaussian", (0.7, 4, 1.5, 0.5, 0.5, 1, 1, 1), width=1.3),
    Recipe("diagonal", 0.25, "gaussian", (1, 3, 1, 3, 3, 0.3, 3, 1), screened=True),
    Recipe("euclidean", 0.6, "gaussian", (1, 10, 1, 0.5, 0, 1, 1, 1), width=0.9),
    Recipe("full", 0.08, "gaussian", (1, 4, 0.5, 8, 10, 0.5, 1, 2), width=1.5),
    Recipe("diagonal", 0.05, "gaussian", (3, 20, 0.5, 5, 10, 1, 1, 2)),
    Recipe("euclidean", 0.0, "gaussian", (1e5, 30, 1, 1, 0, 0, 1, 10)),
    Recipe("diagonal", 0.1, "inverse_quadratic", (3, 1, 1, 10, 3, 0.3, 3, 1), ranks=0.25, screened=True),
)

# Warps

#: The knots of an input's curve.
KNOTS = 17
#: Of the variance between a category's means, at least this share counts as real. From zero, a code's
#: value would have no gradient.
LEAST_CODE_EFFECT = 0.1
#: A warp's parameter moves every unit, so its first steps are this over √(units × the share of the rows
#: that it moves). For a curve's slope, that share is about CURVE_REACH.
WARP_STEP, CURVE_REACH = 0.7, 0.02

# Screening inputs

#: Inputs are screened on at most this many rows, and this many are picked one by one.
SCREEN_ROWS, MOST_SCREENED = 2000, 24
#: An input gets a curve only if there are this many rows for each that has one.
ROWS_PER_CURVE = 25

# The prior

#: The usual shrinkage genes. Logits span a far wider range than standardised targets do.
SHRINKAGE_FOR_VALUES = (1.0, 3.0, 0.4, 2.0, 0.1, 0.0, 3.0, 30.0)
SHRINKAGE_FOR_CLASSES = (0.3, 10.0, 0.5, 20.0, 0.5, 0.05, 3.0, 30.0)
#: Towards the origin: just enough that a centre cannot drift off along an input that its unit ignores.
CENTER_PULL = 0.1
#: A full norm has many entries off its diagonal, so each is held closer.
OFF_DIAGONAL = 5.0
#: In standard deviations: Cauchy's loss then keeps 95% efficiency on normal noise.
KNEE = 2.4
#: The logarithmic link starts this many times as far below the mean as the least target lies. A plain
#: logarithm made errors worse. With a bend under LEAST_BEND, the link is too straight to be worth a try.
LINK_SHIFT, LEAST_BEND = 1.5, 0.25
#: Under the robust loss, a scaled residual counts for this much at most in any score.
OUTLIER = 2.0

# Local search

#: Gauss-Newton steps are worth many of L-BFGS only if the fit may become close, which takes a prior
#: (regularization × noise) weaker than this. Their cost must be below this many operations.
WEAK_PRIOR, CHEAP_STEP = 1e-3, 2.5e9
#: The depth that buys one such step, with no prior and with a full one. A prior is estimated afresh
#: after each search, so converging on it is worth less.
DEPTH_PER_STEP = (6, 15)
#: The longest leg between two estimates of the noise, with no prior and with a full one.
LEG = (1000, 100)
#: With validation, searches are this short, and those that gain on the validation rows earn more.
VALIDATED_DEPTH = 30
#: `train` has no generations to add up short searches, so its one search is this much longer.
TRAIN_DEPTH = 5

# The evolution strategy

#: The calls in one of its batches. Larger ones were no better on any control task, and slower on the easy.
SAMPLES = 12
#: How far a unit's weight, a slope (per deviation of its input) and the bias may go for their effect.
UNIT_REACH, SLOPE_REACH, BIAS_REACH = 7.0, 0.9, 0.6
#: Past this many inputs, most random changes of the units only harm. Their reach then starts smaller, by
#: the cube of the ratio, and grows by this factor from child to child: the linear gains come first.
FEW_INPUTS, REACH_GROWTH = 3, 1.07
#: In scaled space. An input that has hardly varied yet must not get huge slopes, or needles for units.
LEAST_SPREAD = 0.35
#: A combination of weights with a smaller share of a full effect is left out, as are any past this many.
WEAKEST_EFFECT, MOST_COORDINATES = 1e-4, 80
#: The random changes of shape in each search; their effect, against that of a combination of weights; and
#: the most that one step along one may deform the units.
SHAPE_CHANGES, SHAPE_EFFECT, MOST_DEFORMATION = 3, 0.3, 0.05
#: A child's step is scattered by this much in its logarithm, so that selection has a say in it.
STEP_SCATTER = 0.1
#: Without noise it may also be halved for each generation that the parent has stood, up to this often.
MOST_HALVINGS = 10
#: Under noise, a step above this multiple of the first adapts this much more slowly than DEAP's. On control
#: tasks it ran away.
DAMPED_FROM, STEP_DAMPING = 1.15, 4.0
#: The share of the outputs' random swelling that is taken back, and the most that one batch shrinks them.
PULL, MOST_PULL = 1.5, 0.03
#: The step grows by this factor after a batch of equal values, up to this many times the outputs' size.
PLATEAU_GROWTH, LARGEST_STEP = 1.3, 10.0

# A noisy fitness

#: The last contest is among this many, and takes these calls, or this share of a budget if that is less.
FINALISTS, FINAL_CALLS, FINAL_SHARE = 6, 72, 0.1
#: Fewer take part if its heat could not give each this many trials.
FEWEST_TRIALS = 4
#: The trials that confirm a `target_error`.
CONFIRMING_TRIALS = 24
#: With fewer children than this, the workers get single calls of a costly fitness, not whole children.
FEW_CHILDREN = 8

# Finishing

#: A target that is never negative is held at zero if this many of its values lie within two errors of that.
ROWS_AT_FLOOR = 5
#: A committee's votes are pulled towards equal ones, as hard as this many rows' worth of evidence. It
#: loses next to nothing by keeping the members that hold VOTES_KEPT of them, up to SEATS.
EVEN_VOTES, VOTES_KEPT, SEATS = 2.0, 0.85, 6
#: Among so many candidates, some beat the simplest by luck. It keeps all votes against a lead of one
#: standard error, and loses all to the second number.
LEAD_TO_WIN = 1.0, 2.5
#: The share of the squared error or log loss that a smaller network may give away.
TOLERANCE = 0.006
#: With less noise than this, longer training of one network helps more than averaging does.
LEAST_NOISE_TO_DISTIL = 1e-4
#: Students' sizes as shares of the largest, in the order tried. After one that misses the tolerance this many
#: times over, the next that has a chance is the largest.
STUDENT_SIZES, HOPELESS = (0.1, 0.25, 0.5, 1), 6
#: Taking in the validation rows may cost this share of the search's work, and so may the largest student
#: or a lone network's last fit.
#: So a long search ends in a long last fit. In depths of the config, each is at least the first and at
#: most the second of the numbers after it.
TEACHING, STUDYING, REFITTING = (0.15, 0.2, 2), (0.2, 1, 10), (0.3, 1, 12)
#: A lesson adds this many rows (or cells) between each row's near neighbours, and a quarter more to check on.
#: More changed nothing.
NEW_ROWS, NEW_CELLS, NEIGHBORS = 1600, 200_000, 10

# Uncertainty

#: A band reads at most this many inputs, beside the units. Its cost and its file grow with their square.
BAND_INPUTS = 48
#: The chosen network's band is fitted to at most this many rows, and those of the smaller ones to this many.
BAND_ROWS = (10_000, 2000)
#: With many outputs it takes fewer rows, to stay near this many errors.
BAND_CELLS = 200_000
#: An error counts as this many times its expected size at most, or one wild row would widen its whole region.
MOST_SURPRISE = 8.0
#: The part of the gap from held-out errors to residuals that the last fit closes, with its further rows.
GAP_CLOSED = 0.4
#: The winners' held-out errors are too low by about this number over the count of held-out rows.
BAND_LUCK = 8.0
#: The same for an RMSE or a log loss. Few rows also miss the rare large errors that decide these, which on
#: average takes back all that the last fit gains.
ERROR_LUCK = 16.0
#: Away from the rows, a slope may be off by this share of how much it varies, and by this share of its mean.
DRIFT, TREND_DRIFT = 0.5, 0.2
#: The rows are wrapped in this many ellipsoids, each this much larger than its own rows need.
CLUSTERS, CLUSTER_MARGIN = 16, 1.3
#: A row is outside at this many times the leverage that 1 in 100 new rows reach.
OUTSIDE = 3.0
#: The account's linear model is fitted to at most this many rows, with about this many flags for codes.
BASELINE_ROWS, BASELINE_FLAGS = 8000, 200

# Far rows

#: With fewer ordinary rows than this, none can be called far.
LEAST_ORDINARY_ROWS = 7
#: How often a true tail may show a gap that is taken for too wide: before a code like 9999, and otherwise.
CODE_CHANCE, GAP_CHANCE = 1e-2, 1e-3
#: A narrower gap than this, in ranges of the other values, leaves a cell little room to do harm.
CODE_GAP, GAP = 0.25, 1.5
#: More far rows than this share are a kind of their own, which new rows will show too, so they are fitted.
#: The second share holds for a few rows, and for codes in a target, where there is nothing to learn.
MOST_FAR, MOST_FAR_CODES, FEW_FAR = 0.05, 0.3, 10
#: With more true far rows than this, some can be held out and predicted from the others.
MOST_REMOTE = 5

# Past the rows

#: Profiles run through this many outer rows. With half as many, the reach hangs on which were drawn.
PROBES = 12
#: A profile costs as much as predicting 2,000 rows. Lesser inputs get a line's slope and this reach.
MOST_PROFILES, PLAIN_REACH = 24, 0.1
#: A slope counts as far as it carries to these shares of outer rows, on average, and by this factor at most.
OUTER_SHARES, MOST_CARRIED = (0.05, 0.15, 0.4), 1.5
#: The reach in lengths of a profile's straight runs, and its gain with each digit of accuracy.
REACH, REACH_PER_DIGIT = 0.4, 0.2
#: The share of the reach that streaky residuals cost. With fewer levels, an input's reach is half a step.
WANDERING_CUT, FEW_LEVELS = 0.7, 20
#: Inputs' separate effects have up to this many times the outputs' variance, unless they are collinear.
USUAL_CANCELLING = 10
#: The hold begins this many mean gaps between rows past the last. A small error earns the second.
MARGINS, SMALL_ERROR = (2, 12), 0.05
#: With more digits the units hold unchanged for a while, up to this share of the range.
EXACT_DIGITS, MOST_FREE = 2, 0.5
#: With a date, the brief fit to the earlier rows takes this many at most.
FORWARD_ROWS = 4000

# Small designs

#: Regression on this many rows is judged by leaving one out; up to the second number if a sample of the
#: rows shows a smooth function with no noise. Past the third it is refused, as the cost grows with n³.
FEWEST_DESIGN_ROWS, MOST_DESIGN_ROWS, MOST_EXACT_ROWS, MOST_KRIGING_ROWS = 5, 160, 500, 2000
#: A kernel has three numbers for each input, which past this many inputs are too many for so few rows.
MOST_DESIGN_INPUTS = 30
#: A kernel is fitted to this many of the outputs at most.
FITTED_OUTPUTS = 12
#: No output counts as easier than this share of the mean, or one that is a plane would decide the kernel.
EASY_OUTPUT = 0.01
#: A trend is a polynomial of this degree at most, made of this many units.
TREND_DEGREE, TREND_UNITS = 8, 12
#: The widths of those units over half the input's range. Wider ones would need huge weights.
TREND_WIDTHS = {"gaussian": 1.0, "matern": 2.5, "inverse_quadratic": 2.0, "inverse_multiquadric": 2.0}
#: The free units that a kernel may gain.
MOST_BUMPS = 8
#: The prior on a kernel's scales, strengths and decays: the usual value, the deviation of one input's from
#: the mean over the inputs, and that of the mean.
KERNEL_USUAL, KERNEL_WITHIN, KERNEL_BETWEEN = (-1.0, 0.0, 0.3), (0.8, 1.5, 0.5), (1.5, 3.0, 0.7)
#: The prior's deviations for a ridge, for the bend, and for a bump's centre, log scales and log variance.
RIDGE_SPREAD, BEND_SPREAD, BUMP_SPREADS = 0.25, 0.5, (1.5, 1.0, 4.0)
#: Few rows can be interpolated by luck, so each factor of e in the noise is granted this much likelihood.
NOISE_FAVOUR = 0.07
#: What a choice must gain in log likelihood, beyond the price of its own numbers.
LOG_PRICE, RIDGE_PRICE, BUMP_PRICE = 1.5, 1.0, 4.0
#: The likelihood counts relative errors of a logged target, and users count plain ones. So this share of the
#: fitness is the plain error: that of left-out rows, plus a share of that expected at new places.
ERROR_SHARE, RISK_SHARE = 0.25, 0.3
#: Fitting a kernel stops when a step promises less log likelihood than this.
LEAST_PROMISE = 0.02
#: Data is free of noise if a noise of this share of its spread would cost this much log likelihood.
NO_NOISE, PROOF = 0.003, 4.0
#: It must also predict left-out rows to this share of the spread.
MOST_HIDDEN = 0.03
#: Free units follow a step better than a kernel does, given this many rows for each input. A step leaves this
#: share of the spread as error, and the median row has under this share of that (normal errors have 0.67).
ROWS_FOR_CLIFFS, CLIFF_ERROR, CLIFF_MEDIAN = 30, 0.15, 0.3
#: Past MOST_DESIGN_ROWS the left-out error must be below this share of the spread: free units suit kinks.
SMOOTH = 0.01
#: Weights that sum to more than this cancel to rounding noise, so the fit is loosened while it loses nothing,
#: or while its error stays below the second number's share of the spread.
MOST_WEIGHT, PRECISE = 1e5, 1e-5
#: A committee's votes fall by e for this much log likelihood: the likeliest is overrated.
VOTE_SCALE = 3.0
#: A network of free units may add this share to the squared error of the kriging that it follows.
STUDENT_GAP = 0.01
#: It stops growing at a unit that gains under this share of what is left to follow.
LEAST_UNIT_GAIN = 0.015
#: The ridge on its narrow units, as a share of the kriging's squared error.
SPIKE_PENALTY = 0.1
#: A band that expects more than this many times the left-out error was asked at rows unlike the data.
MOST_OVER_LEFT_OUT = 1.25
#: Each generation tries every kind of change, so one that gains nothing ends the run.
PATIENCE_KRIGING = Patience(1, 0.03, 6, 1e11)
#: Errors between the rows have the tails of Student's t with about this many degrees of freedom.
BAND_FREEDOM = 5
#: They are also larger than those of left-out rows, which had a say in the choice of the kernel.
BAND_WIDENING = 1.4
#: With this many digits, the units hold for two gaps between rows past the outer ones, however they bend.
DESIGN_DIGITS = 1.5
#: Each ridge is the best of many directions, and flatters the left-out errors by this share.
RIDGE_LUCK = 0.2
#: From this many noisy rows up, the band is fitted to their errors and follows noise that varies.
ROWS_TO_STUDY_NOISE = 60
