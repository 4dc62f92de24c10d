"""Which of a text's words serve its grammar, and so say little about a word beside them."""

import unicodedata

import numpy as np

from bnglove._utils.arrays import Numbers
from bnglove.analysis.concordance import Concordance

# Articles, pronouns, prepositions, conjunctions, auxiliaries and particles. Frequency, evenness and
# length, in the mixes that were tried, took "war", "new" and "united" along with them.
_LISTS = (
    """a about above after again against all also although am among an and another any are as at be
    because been before being below between both but by can can't cannot could did didn't do does
    doesn't don't down during each either even ever every for from had has have having he her here
    hers herself him himself his how however i i'm i've if in into is isn't it it's its itself just
    let may me might more most much must my myself neither no nor not now of off on only onto or
    other our ours ourselves out over own same shall she should since so some still such than that
    that's the their them themselves then there therefore these they this those though through thus
    to too toward towards under until up upon us very was we we're we've were what when where
    whether which while who whom whose why will with within without would yet you your""",
    """ab aber alle allem allen aller alles als also am an ans auch auf aus bei beim bin bis bist da
    dabei dadurch dafür daher damit dann daran darauf darf darum darüber das dass davon dazu daß dem
    den denen denn der deren des deshalb dessen deswegen dich die dies diese diesem diesen dieser
    dieses dir doch dort du durch dürfen eben ein eine einem einen einer eines einmal er es etwa
    etwas euch für ganz gar gegen gegenüber gerade gewesen hab habe haben hat hatte hatten hier
    hätte hätten ich ihm ihn ihnen ihr ihre ihrem ihren ihrer ihres im immer in indem ins ist ja
    jede jedem jeden jeder jedes jedoch jetzt kann kein keine keinem keinen keiner konnte können
    könnte mal man mehr mein meine meinem meinen meiner mich mir mit muss möchte müssen nach nicht
    nichts noch nun nur nämlich ob oder ohne schon sehr sei sein seine seinem seinen seiner seines
    seit selbst sich sie sind so solche solchen soll sollen sollte sollten sondern sowie um und uns
    unser unsere unserem unseren unserer unseres unter vom von vor war waren warum was wegen weil
    welche wenn wer werde werden wie wieder will wir wird wo wollen worden wurde wurden während wäre
    würde würden zu zum zur zwar zwischen über""",
    """a ai ainsi alors au aussi aux avait avant avec avez avoir avons c car ce cela celle celui ces
    cet cette ceux chez comme d dans de depuis des donc dont du elle elles en encore entre est et
    eux il ils j je l la le les leur leurs lui m ma mais me mes moi mon même n ne ni nos notre nous
    on ont ou où par pas plus pour qu quand que quel qui s sa sans se sera ses si soit sommes son
    sont sous suis sur t te tous tout toute toutes très tu un une vers vos votre vous y à ça étaient
    était été être""",
    """a al algo ante antes aquí así aunque cada como con contra cual cuando de del desde donde el
    ella ellas ellos en entre era es esa ese eso esta estas este esto estos está están fue ha había
    han hasta hay he hemos la las le les lo los me mi mis muy más ni no nos nosotros nuestra nuestro
    o otra otro otros para pero por porque pues que qué se sea ser si sido sin sino sobre son su sus
    sí también tan te toda todas todo todos tu un una uno unos y ya yo él""",
)
_FITTING_SHARE = 0.3  # of the tokens. A language's own list covers about half
_LEAST_SHARE, _MOST_LETTERS = 1e-3, 3  # of a function word in any other language
_LEAST_TOGETHER = 0.1  # the share of all such words. With less, stop words have been dropped


def function_words(text: Concordance) -> Numbers:
    """Return whether each word is one, by the list that fits the text or else by its length."""
    shares = text.frequencies / text.frequencies.sum()
    frequent = text.index.words[: np.count_nonzero(shares >= _LEAST_SHARE)]
    found = (text.index.places_of(f"{each} {each.title()}".split()) for each in _LISTS)
    words = max((places[places >= 0] for places in found), key=lambda each: shares[each].sum())
    if shares[words].sum() < _FITTING_SHARE:
        words = np.flatnonzero(list(map(_is_short, frequent)))
        words = words[: None if shares[words].sum() >= _LEAST_TOGETHER else 0]
    marks = np.flatnonzero([not any(map(str.isalnum, word)) for word in frequent])
    return np.isin(np.arange(len(shares)), np.r_[words, marks])


def _is_short(word: str) -> bool:
    """Count a Han character or a Korean syllable as two letters. Hiragana spell grammar."""
    is_wide = (unicodedata.east_asian_width(c) == "W" and not "ぁ" <= c <= "ゟ" for c in word)
    return len(word) + sum(is_wide) <= _MOST_LETTERS and not any(map(str.isdigit, word))
