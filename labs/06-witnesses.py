# %% [markdown]
# # Lab: twenty-four witnesses with a tape measure
#
# The table `bdims`, from Heinz and others, describes 507 physically active adults: nine diameters
# of the skeleton (`_di` and `_de`), twelve girths (`_gi`), age, weight and height. The class is 1
# for a man. You will count its witnesses, choose a few to keep, and then hide the labels.
#
# Fill in each function, then run the check below it.

# %%
import numpy as np
import pandas as pd
from scipy.special import expit

from nbcode import NaiveBayes, count_witnesses
from nbcode.data import tables
from nbcode.lab import check

X, y = tables.load("bdims")
train = X.index % 2 == 0  # every other person
model = NaiveBayes().fit(X[train], y[train])
E, b = model.evidence(X), model.prior_score_
E.head().round(1)

# %% [markdown]
# ## 1. The covariance within classes
#
# The covariance of two columns is their correlation times both standard deviations, so a column's
# covariance with itself is its variance. Subtract from each column its mean in the row's own
# class, and `DataFrame.cov` gives the matrix of every pair.


# %%
def within_covariance(E, y):
    """A square DataFrame: the covariance of the columns of E, once each class is centred."""
    ### BEGIN SOLUTION
    return (E - E.groupby(y).transform("mean")).cov()
    ### END SOLUTION


# %%
with check("within_covariance"):
    small = pd.DataFrame({"a": [-3, -1, 1, 3], "b": [-1, -3, 3, 1]})
    C = within_covariance(small, pd.Series([0, 0, 1, 1]))
    assert isinstance(C, pd.DataFrame), "return a DataFrame, so that the columns keep their names"
    assert C.a["b"] < 0, "a and b agree only because of the class: subtract each class's own mean"
    assert np.allclose(C / C.a["a"], [[1, -1], [-1, 1]]), "within a class, b is minus a"
    assert np.isclose(C.a["a"], 4 / 3), "return covariances, as `.cov()` does, not correlations"

# %% [markdown]
# ## 2. The count
#
# The chapter added up the columns and took the variance of the sum. The matrix holds the same
# facts: the variance of the sum is the total of all its entries, and the columns' own variances
# are on its diagonal. (`C.sum()` adds each column separately, so use `C.to_numpy().sum()`.)


# %%
def count(C):
    """The overcount and the worth, from the covariance matrix C."""
    ### BEGIN SOLUTION
    of_sum, own = C.to_numpy().sum(), np.diag(C)
    return of_sum / own.sum(), np.sqrt(own).sum() ** 2 / of_sum
    ### END SOLUTION


# %%
with check("count"):
    found = count(pd.DataFrame(np.full((3, 3), 4.0)))
    assert np.shape(found) == (2,), "return two numbers, as `return overcount, worth`"
    assert np.allclose(found, (3, 1)), "three copies are counted three times, and are worth one"
    found = count(pd.DataFrame(np.diag([1.0, 4.0])))
    assert np.isclose(found[0], 1), "independent columns are counted once"
    assert np.isclose(found[1], 9 / 5), "add the standard deviations, and then square the total"

# %% [markdown]
# Guess the worth before you run the next cell. The library's will differ a little from yours,
# since it winsorises the evidence and gives less weight to a feature that may be noise.

# %%
C = within_covariance(E[train], y[train])
overcount, worth = count(C)
print(f"Counted {overcount:.1f} times, worth {worth:.1f}")
print(count_witnesses(X[train], y[train]))

# %% [markdown]
# ## 3. Choose the seats
#
# A set of columns separates the classes well if the gap between the two means of its summed
# evidence is large beside that sum's spread. Gaps simply add, so the set's *separation* is the
# square of the total of its gaps, divided by the total of its part of the covariance matrix.
# Start with no columns, and add the one that gives the highest separation, until there are enough.


# %%
def choose(gaps, C, seats):
    """A list of so many column names, in the order chosen. `gaps` is a Series, by column."""

    ### BEGIN SOLUTION
    def separation(names):
        return gaps[names].sum() ** 2 / C.loc[names, names].to_numpy().sum()

    chosen = []
    for _ in range(seats):
        others = gaps.index.drop(chosen)
        chosen.append(max(others, key=lambda name: separation([*chosen, name])))
    return chosen
    ### END SOLUTION


# %%
with check("choose"):
    names = ["modest", "strong", "echo"]
    toy = pd.DataFrame([[1, 0, 0], [0, 4, 3], [0, 3, 3]], names, names)
    order = choose(pd.Series([1, 4, 3], names), toy, 3)
    assert sorted(order) == sorted(names), "return a list of names, with none chosen twice"
    assert order[0] == "strong", "alone, the separations are 1, 4 and 3: take the highest"
    assert order[1] == "modest", "score the whole set: 25 / 5 with modest, 49 / 13 with the echo"

# %% [markdown]
# Now score five seats on the people who played no part in choosing them. Each set's evidence is
# divided by its own overcount, and the prior is left alone.

# %%
means = E[train].groupby(y[train]).mean()
gaps = means.loc[1] - means.loc[0]
five = choose(gaps, C, 5)


def held_out_loss(names, temperature):
    z = b + E.loc[~train, names].sum(axis=1) / temperature
    return np.logaddexp(0, np.where(y[~train] == 1, -z, z)).mean()


losses = pd.Series(
    {
        "all, as they are": held_out_loss(X.columns, 1),
        "all, divided": held_out_loss(X.columns, overcount),
        "five, divided": held_out_loss(five, count(C.loc[five, five])[0]),
    }
)
print(losses.round(3))
print(gaps.rank(ascending=False)[five].astype(int).rename("rank alone"))

# %% [markdown]
# ## 4. Hide the labels
#
# Let each column vote 1 for a person who is above its median. Write one round of Dawid and Skene's
# method: count the votes with each row shared between the classes by its belief, adding 1 to each
# count and 2 to each total, and then predict. The prior is the mean belief.


# %%
def one_round(V, belief):
    """Each row's new probability of class 1, from an array V of 0s and 1s and the old ones."""
    ### BEGIN SOLUTION
    yes1 = (belief @ V + 1) / (belief.sum() + 2)
    yes0 = ((1 - belief) @ V + 1) / ((1 - belief).sum() + 2)
    evidence = V @ np.log(yes1 / yes0) + (1 - V) @ np.log((1 - yes1) / (1 - yes0))
    return expit(np.log(belief.mean() / (1 - belief.mean())) + evidence)
    ### END SOLUTION


# %%
with check("one_round"):
    ballots = np.array([[1], [1], [0], [0]])
    new = one_round(ballots, np.array([1.0, 1, 0, 0]))
    assert np.allclose(new[:2], 3 / 4), "a yes has likelihood 3/4 in class 1 and 1/4 in class 0"
    assert np.allclose(new[2:], 1 / 4), "a vote of 0 is evidence too"
    new = one_round(np.tile(ballots, 2), np.array([1.0, 1, 0, 0]))
    assert np.isclose(new[0], 9 / 10), "add up the evidence of all the columns"
    new = one_round(ballots, np.array([0.75, 0.75, 0.25, 0.25]))
    assert np.isclose(new[0], 5 / 8), "do not round: a belief of 0.75 is 0.75 of a row in class 1"
    new = one_round(ballots, np.full(4, 0.2))
    assert np.allclose(new, 0.2), "votes that say nothing should leave the prior: is it in the sum?"

# %%
V = (X.median() < X).to_numpy(dtype=int)
belief = V.mean(axis=1)
for _ in range(30):
    belief = one_round(V, belief)
expected = np.minimum(belief, 1 - belief).mean()
wrong = np.mean((belief > 0.5) != y)
astray = X.wgt[(belief > 0.5) & (y == 0)].mean(), X.wgt[y == 0].mean()
print(f"It expects to be wrong on {expected:.1%} of people, and is wrong on {wrong:.1%}")
print("Women whom it calls men weigh {:.0f} kg; all women, {:.0f} kg".format(*astray))

# %% [markdown]
# ## What you found
#
# Twenty-four measurements are worth about two witnesses, since a person who is large in one place
# is large in most. Dividing by the overcount removes most of the log loss, and five seats do
# better still on these test rows. One of the five, the girth of the thigh, is almost useless
# alone. It earns its seat because its evidence errs the opposite way to the others'.
#
# Without labels the votes sort people into two classes with great confidence, but what the columns
# agree about is size, which is not quite what we asked. The last cell holds these findings to your
# own results.

# %%
assert 1.5 < worth < 2.5, "they should be worth about two"
assert losses.is_monotonic_decreasing and losses.iloc[1] < losses.iloc[0] / 2, "each step helps"
assert "thi_gi" in five and gaps.rank()["thi_gi"] <= 3, "the thigh is weak, yet is chosen"
assert C.loc["thi_gi", five[:4]].sum() < 0, "it should err the opposite way"
assert wrong > 5 * expected and astray[0] > astray[1] + 10, "the votes should follow size"
