# %% [markdown]
# # Data
#
# Every data set in the book is public, and comes through `bayesnp.datasets`. A few
# small ones ship inside the package. The rest are downloaded on first use, and checked
# against a recorded SHA-256 each time they are read.

# %%
from bayesnp import datasets

datasets.load_mcycle().head(3)

# %% [markdown]
# ## Where the files are kept
#
# Downloads go to the folder that the environment variable `BAYESNP_DATA` names, or
# else to your user cache. To work without a network, fill the folder beforehand, or
# copy it from another machine. Once full, it may be read-only and shared by a class.
#
# | Command | What it does |
# |---|---|
# | `bayesnp data list` | Shows each data set, and whether it is on this machine |
# | `bayesnp data download` | Fetches the files that are missing |
# | `bayesnp data verify` | Checks the files against their SHA-256 |
#
# A busy server is tried five more times, after growing pauses or when its `Retry-After`
# asks. One file's failure does not stop the others, unless the server or the network
# is down for three in a row. The error gives the file's name, its address and the
# folder to put it in. What arrived is kept, with the permissions of your umask, so run
# the command again for the rest. A file that has changed is refused by name, and is
# never overwritten.
#
# ## Credit and terms
#
# `datasets.catalogue()` says whom to credit for each set, what is known of its terms,
# and how it differs from the data behind the talks' figures. Sets with the same entry
# are listed together here.

# %% tags=["hide-input"]
from html import escape

from IPython.display import HTML

catalogue = datasets.catalogue().reset_index()
entries = [
    f"<dt>{escape(', '.join(sets['name']))}</dt>"
    f"<dd><p>{escape(credit)}</p><p><em>Terms.</em> {escape(terms)}</p></dd>"
    for (credit, terms), sets in catalogue.groupby(["credit", "terms"], sort=False)
]
HTML("<dl>\n" + "\n".join(entries) + "\n</dl>")

# %% [markdown]
# ## Differences from the original data

# %% tags=["hide-input"]
differing = catalogue[catalogue["difference"] != ""]
entries = [
    f"<dt>{escape(', '.join(sets['name']))}</dt><dd>{escape(difference)}</dd>"
    for difference, sets in differing.groupby("difference", sort=False)
]
HTML("<dl>\n" + "\n".join(entries) + "\n</dl>")
