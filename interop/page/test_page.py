import json

import pytest

import dragoman
from bench.transcripts.grow import grow
from dragoman.formats import tool_names
from interop.page import example, visit
from tests.support.recordings import recording, recordings
from tests.support.samples import SHARED, needs_shared
from tests.support.sharing import everywhere, markup

UNFOLD = """
    for (const fold of document.querySelectorAll('details')) fold.open = true;
    for (const turn of document.querySelectorAll('.turn')) turn.style.contentVisibility = 'visible';
"""
SURVEY = f"""async () => {{ {UNFOLD}
    const images = [...document.images];
    for (const image of images) image.loading = 'eager';
    await Promise.allSettled(images.map(image => image.decode()));
    const all = [...document.body.querySelectorAll('*')];
    return {{
        ran: 'ran' in window,
        active: all.filter(each => each.matches('script, iframe, svg, link, style, meta, form')
            || each.getAttributeNames().some(name => name.startsWith('on'))).length,
        schemes: [...new Set([...document.links].map(link => link.getAttribute('href')[0]))].sort(),
        strays: document.querySelectorAll('main > :not(header, .turn), h1 ~ h1').length,
        overflows: document.documentElement.scrollWidth > innerWidth,
        images: images.map(image => image.naturalWidth > 0),
        text: document.body.innerText,
    }};
}}"""
# The lowest contrast, as WCAG defines it, between any text and the nearest solid background.
CONTRAST = f"""() => {{ {UNFOLD}
    const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(each => each / 255)
        .map(each => each <= .04045 ? each / 12.92 : ((each + .055) / 1.055) ** 2.4)
        .reduce((sum, each, index) => sum + each * [.2126, .7152, .0722][index], 0) + .05;
    const behind = node => {{
        const colour = getComputedStyle(node).backgroundColor;
        return colour.startsWith('rgba') ? behind(node.parentElement) : light(colour);
    }};
    const ratios = [...document.querySelectorAll('main *')]
        .map(node => light(getComputedStyle(node).color) / behind(node));
    return [behind(document.body), Math.min(...ratios.map(each => Math.max(each, 1 / each)))];
}}"""


@pytest.fixture
def page_of(tmp_path):
    def write(data):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.html"
        path.write_bytes(dragoman.convert(data, target="html").data)
        return path

    return write


def surveyed(pages, **options):
    """What each page holds when unfolded, having checked that it is quiet and in shape."""
    for seen in visit(*({"path": page, "tell": SURVEY, **options} for page in pages)):
        told = seen["told"]
        assert (seen["requests"], seen["complaints"]) == ([], [])
        assert not any(told[key] for key in ("ran", "active", "strays", "overflows")), told
        assert set(told["schemes"]) <= {"#", "h", "m"}
        yield told


def test_markup_stays_text_even_without_the_pages_policy(page_of):
    pages = [page_of(everywhere(words)) for words in markup()]
    for words, told in zip(markup(), surveyed(pages, unguarded=True), strict=True):
        assert told["text"].rstrip().endswith("The last word.")
        assert "\x1b" in words or words in told["text"]


def test_the_survey_notices_markup_that_gets_through(tmp_path):
    (page := tmp_path / "raw.html").write_text("".join(markup()[:3]))
    (seen,) = visit({"path": page, "tell": SURVEY})
    assert seen["told"]["ran"] and seen["told"]["active"] and seen["requests"]


def test_the_policy_would_stop_markup_that_got_through(page_of):
    page = page_of(example.transcript())
    page.write_text(page.read_text().replace("<main>", "<main>" + "".join(markup()[:2])))
    (seen,) = visit({"path": page, "tell": "'ran' in window"})
    assert seen["told"] is False
    assert any("Content Security Policy" in each for each in seen["complaints"])


def test_recordings_and_their_requests_fit_a_phone(page_of):
    chosen = [each for each in recordings(*tool_names()) if each.scenario in ("tools", "subagent")]
    inputs = [*(each.path for each in chosen), json.dumps(chosen[0].request)]
    for told in surveyed(list(map(page_of, inputs)), width=380):
        assert "cart" in told["text"]


def test_images_show(page_of):
    pages = [page_of(recording(tool, "image").path) for tool in ("claude-code", "codex", "pi")]
    assert [set(told["images"]) for told in surveyed(pages)] == [{True}] * 3


def test_a_call_is_folded_until_it_is_clicked(page_of):
    shown = {"path": page_of(example.transcript())}
    shown["tell"] = "document.querySelector('.added').checkVisibility()"
    seen = visit(shown, shown | {"click": "summary:has(ins)"})
    assert [each["told"] for each in seen] == [False, True]


def test_light_and_dark_are_both_legible(page_of):
    asked = {"path": page_of(example.transcript()), "tell": CONTRAST}
    light, dark = (seen["told"] for seen in visit(asked, asked | {"scheme": "dark"}))
    assert light[0] > 0.9 and dark[0] < 0.1
    assert min(light[1], dark[1]) >= 4.5


@pytest.mark.slow
@needs_shared
def test_public_transcripts(page_of):
    paths = sorted(SHARED.glob("transcripts/public/*/**/*.json*"))
    surveys = list(surveyed(list(map(page_of, paths)), unguarded=True))
    assert len(surveys) == len(paths) > 40


@pytest.mark.slow
def test_the_page_of_a_100_mb_conversation_opens_and_works(page_of, tmp_path):
    source = grow(recording("claude-code", "tools").path, tmp_path / "long.jsonl", 100)
    last = ".turn:last-child .call:last-child"
    tell = f"document.querySelector('{last} .output').checkVisibility()"
    (seen,) = visit({"path": page_of(source), "click": f"{last} summary", "tell": tell})
    assert seen["told"] is True
