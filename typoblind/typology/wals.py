"""WALS (Dryer & Haspelmath 2013): its release, and its entries for the forty languages."""

from pathlib import Path

from typoblind.config.errors import UserError
from typoblind.config.files import cache_folder

AREAS = {"syntax": "Word Order", "morphology": "Morphology", "phonology": "Phonology"}
RELEASE = "https://raw.githubusercontent.com/cldf-datasets/wals/v2020/cldf/"
SHA256 = {
    "languages.csv": "1e7a9f5355e0f405a6f1190583d3e83f69c425f91cc165ab1155a687b037adc2",
    "parameters.csv": "d6137fa210292a80398989dcab1772d55deaa3592cf37d130eb577bf37023b31",
    "values.csv": "0b2f5e315598ba85f9e57de4d67ffa32b6310bb675cf486379163e1db15b77a5",
}

# The WALS id and Glottocode: one ISO code can match many entries, or none. Arabic is Modern Standard, as the text is.
ENTRIES = {
    "af": ("afr", "afri1274"), "ar": ("ams", "stan1318"), "bg": ("bul", "bulg1262"), "bn": ("ben", "beng1280"),
    "de": ("ger", "stan1295"), "el": ("grk", "mode1248"), "en": ("eng", "stan1293"), "es": ("spa", "stan1288"),
    "et": ("est", "esto1258"), "eu": ("bsq", "basq1248"), "fa": ("prs", "west2369"), "fi": ("fin", "finn1318"),
    "fr": ("fre", "stan1290"), "he": ("heb", "hebr1245"), "hi": ("hin", "hind1269"), "hu": ("hun", "hung1274"),
    "id": ("ind", "indo1316"), "it": ("ita", "ital1282"), "ja": ("jpn", "nucl1643"), "jv": ("jav", "java1254"),
    "ka": ("geo", "nucl1302"), "kk": ("kaz", "kaza1248"), "ko": ("kor", "kore1280"), "ml": ("mym", "mala1464"),
    "mr": ("mhi", "mara1378"), "ms": ("mly", "stan1306"), "my": ("brm", "nucl1310"), "nl": ("dut", "dutc1256"),
    "pt": ("por", "port1283"), "ru": ("rus", "russ1263"), "sw": ("swa", "swah1253"), "ta": ("tml", "tami1289"),
    "te": ("tel", "telu1262"), "th": ("tha", "thai1261"), "tl": ("tag", "taga1270"), "tr": ("tur", "nucl1301"),
    "ur": ("urd", "urdu1245"), "vi": ("vie", "viet1252"), "yo": ("yor", "yoru1245"), "zh": ("mnd", "mand1415"),
}  # fmt: skip


def cached_wals() -> Path:
    return cache_folder() / "wals-2020"


def download_wals() -> Path:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    folder = cached_wals()
    for name, sha256 in SHA256.items():
        try:
            downloader = pooch.HTTPDownloader(progressbar=True, timeout=5)
            pooch.retrieve(RELEASE + name, sha256, name, folder, downloader=downloader)
        except (OSError, ValueError) as error:
            raise UserError(
                f"WALS could not be downloaded ({type(error).__name__}); fetch {', '.join(SHA256)} from {RELEASE} "
                f"and put them in {folder}, or name a CLDF folder under typology.wals"
            ) from error
    return folder
