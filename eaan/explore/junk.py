"""Model-labelled tags in the manner of photo-sharing sites, for the examples and the bench."""

from eaan.data.corruptions import seeded

EXAMPLE_TAGS = {  # what the photo shows, among a camera, awards and dates
    "horse-snowy-mountains": "nikon, d850, horse, explore, mountains, snow, abigfave, field, 2008",
    "astronaut-portrait": "canon, portrait, woman, 50mm, smile, interestingness, flag, geotagged",
    "kitten-with-yarn": "explore, kitten, cat, nikon, d80, pink, impressedbeauty, cute, 2007",
    "boats-at-sunset": "sunset, boats, canon, eos, lake, explored, sky, flickrdiamond, clouds",
    "man-with-camera": "man, camera, explore, blackandwhite, i500, photographer, geotagged, 2008",
    "cocktail-on-beach": "beach, nikon, cocktail, sea, d200, sand, anawesomeshot, summer",
    "guitar-and-drum-kit": "guitar, canon, 400d, music, drums, explore, red, superbmasterpiece",
    "espresso": "coffee, cup, nikon, d40, espresso, interestingness, red, geotagged, 2007",
}
JUNK_TAGS = "junk tags"  # its name among the bench's corruptions
_JUNK = (
    "explore nikon canon d80 abigfave geotagged 2008 interestingness flickrdiamond i500 "
    "london bicycle wedding graffiti autumn concert tokyo bridge party cake"  # true of other photos
).split()


def with_junk_tags(caption: str, severity: int) -> str:
    """Two more tags for each step of severity."""
    return " ".join([caption, ", ".join(seeded(JUNK_TAGS, caption).permutation(_JUNK)[: 2 * severity])]).strip()
