"""Prompts that part from one another at their start, so that a prefix cache has nothing to reuse."""

import itertools
import random
from collections.abc import Iterator

# Common enough to be one token in the usual vocabularies.
_COMMON = """
    air animal answer apple area arm art baby back bag ball bank base bed bird black block blue board boat
    body book box boy bread bridge brown build call camp car card care case cat center chair change child
    church city class clean clear clock close cloud coat cold color corner country course cover cross cup
    cut dance dark day deep desk dog door draw dream dress drink drive dry earth east edge egg end engine
    eye face fact fall family farm fast father field film fire fish floor flower fly food foot forest
    form free friend front fruit game garden gas girl glass gold grass green ground group hair half hall
    hand hard hat head heart heat help high hill history home horse hot hour house ice idea iron island
    job key king lake land large law leaf leg letter level life light line list long love low machine man
    map market metal milk mind minute money month moon morning mother mountain music name nature new news
    night north note number ocean office oil old open order page paint paper park party path people
    picture piece place plan plant play point power price question rain red rest ring river road rock
    room round rule salt sand school sea seat seed shape ship shop short side sign silver size skin sky
    sleep small snow soft song sound south space speed spring square star station steel step stone story
    street summer sun table team test time tool top town train tree valley voice walk wall warm watch
    water wave week west wheel white wind window winter wood word work world year yellow young
"""
WORDS = _COMMON.split()
_COUNTING_WORDS = 4


def prompts(n_words: int) -> Iterator[str]:
    """Never seeded: a repeated sweep would find its own prompts in the cache."""
    dice = random.Random()
    words = dice.sample(WORDS, len(WORDS))
    for number in itertools.count(dice.randrange(len(words) ** _COUNTING_WORDS)):
        # The opening spells a counter, its fastest digit first.
        opening = [words[number // len(words) ** place % len(words)] for place in range(_COUNTING_WORDS)]
        yield " ".join([*opening, *dice.choices(words, k=n_words)][:n_words])
