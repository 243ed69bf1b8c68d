"""Scripts and styles that do what Streamlit cannot.

They rely on its class names and its use of the history, which is why pyproject.toml caps its version. Run the
browser tests before raising the cap.
"""

import base64
import json
import uuid
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from eaan.ui.common.text import errors_shown

if TYPE_CHECKING:
    import plotly.graph_objects as go

_HIDDEN = "<style>.stElementContainer:has(.script-only) { display: none; }</style>"
_REPLACE_IN_LINK = """
const url = new URL(location);
for (const [key, value] of Object.entries(given))
    value === null ? url.searchParams.delete(key) : url.searchParams.set(key, value);
if (url.href !== location.href) history.replaceState(history.state, "", url);
// In an iframe, the host's page holds the address bar. Community Cloud reads `queryParams`, and Spaces `queryString`.
const query = {queryParams: url.search, queryString: url.search.slice(1)};
if (parent !== window) parent.postMessage({stCommVersion: 1, type: "SET_QUERY_PARAM", ...query}, "*");
"""
_NEW_VIEW = """
History.prototype.pushState.call(history, history.state, "", location.href);
document.querySelector('[data-testid="stMain"]').scrollTo(0, 0);
"""
_FOLLOW_LINKS = """
window.followLink ??= event => {
  const link = event.target.closest("a.in-app");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  History.prototype.pushState.call(history, {}, "", link.href);
  dispatchEvent(new PopStateEvent("popstate"));
  document.querySelector('[data-testid="stMain"]').scrollTo(0, 0);
};
document.addEventListener("click", followLink);
"""
_SAVE = """
const bytes = Uint8Array.from(atob(given.data), character => character.charCodeAt(0));
const link = document.createElement("a");
link.href = URL.createObjectURL(new Blob([bytes], {type: given.mime}));
link.download = given.name;
link.click();
setTimeout(() => URL.revokeObjectURL(link.href), 60000);
"""
# `st.switch_page` pushes the page that it leaves once more, with another query. Only a new path deserves an entry.
_PUSH_ONLY_NEW_PATHS = """<script>
history.pushState = (state, title, to) => {
  if (new URL(to, location).pathname !== location.pathname) History.prototype.pushState.call(history, state, title, to);
};
</script>"""
_HOLD = """<style>
[class*="st-key-steady-"] { position: relative; }
[class*="st-key-steady-"] .stElementContainer { opacity: 1 !important; }
.held, .held .main-svg { position: absolute; top: 0; left: 0; pointer-events: none; }
.held .modebar-container, .stElementContainer:has(.steadying) { display: none; }
</style><span class="steadying"></span><script>
window.steadying ??= new MutationObserver(() => {
  for (const box of document.querySelectorAll('[class*="st-key-steady-"]:has(.steadying)')) {
    const chart = box.querySelector(".plot-container:not(.held):has(.main-svg)");
    if (!chart?.offsetParent) {  // a new one is hidden until it has been measured
      if (box.picture && !box.picture.isConnected) box.append(box.picture);
    } else if (chart !== box.chart) {
      const copy = () => {
        box.picture?.remove();
        box.picture = chart.cloneNode(true);
        box.picture.classList.add("held");
      };
      box.chart = chart;
      copy();
      chart.parentNode.on("plotly_afterplot", copy);
    }
  }
});
steadying.observe(document.body, {childList: true, subtree: true, attributeFilter: ["style"]});
</script>"""
_COMPACT_UPLOADER = """<style>
.st-key-pair-bar [data-testid="stFileUploaderDropzone"] { padding: 0; min-height: 0; background: none; border: none; }
.st-key-pair-bar [data-testid="stFileUploaderDropzoneInstructions"] { display: none; }
</style>"""
_ROOMY = """<style>
.stMainBlockContainer { padding-left: 2.5rem; padding-right: 2.5rem; padding-bottom: .5rem; }
.stTabs { margin-top: -1rem; }
</style>"""


def _run_once(script: str, given: dict[str, Any]) -> None:
    """The id makes each call's element differ, so that it runs, and keeps it from running when it is drawn again."""
    once, values = f"window.ran_{uuid.uuid4().hex}", json.dumps(given).replace("<", "\\u003c")
    body = f"if (!{once}) {{ {once} = true; const given = {values}; {script} }}"
    st.html(f'<span class="script-only"></span>{_HIDDEN}<script>{body}</script>', unsafe_allow_javascript=True)


def replace_in_link(**parameters: str | None) -> None:
    """Set or drop query parameters in place. `st.query_params` would add an entry to the browser's history."""
    _run_once(_REPLACE_IN_LINK, parameters)
    st.html(_PUSH_ONLY_NEW_PATHS, unsafe_allow_javascript=True)


def open_new_view() -> None:
    """Keep the view so far in the browser's history, and scroll to the top. Call it before the link is replaced."""
    _run_once(_NEW_VIEW, {})


def came_by_history() -> bool:
    """Whether the browser's Back or Forward caused this run."""
    context = get_script_run_ctx()
    return context is not None and context.is_history_navigation


def follow_links_in_app() -> None:
    """Let links of the class `in-app` change page without a reload. Many `st.page_link`s make a page slow."""
    _run_once(_FOLLOW_LINKS, {})


def download_button(label: str, make: Callable[[], bytes | str], file_name: str, mime: str, **options: Any) -> None:
    """A button whose file holds what was typed just before the click. `options` are those of `st.button`.

    `st.download_button` serves the file of the rerun before. Here the click is itself a rerun, with every widget's
    value, and `make` runs inside it.
    """
    if st.button(label, icon=":material/download:", **options):
        with errors_shown():
            with st.spinner("Writing the file"):
                made = make()
            data = base64.b64encode(made.encode() if isinstance(made, str) else made).decode()
            _run_once(_SAVE, {"name": file_name, "mime": mime, "data": data})


def steady_chart(figure: "go.Figure", key: str, running: bool) -> None:
    """A chart that changes while its job runs. Streamlit blanks it to draw it again, so the old picture is held."""
    with st.container(key=f"steady-{key}", height=figure.layout.height + 2, border=False):
        st.plotly_chart(figure, key=key)
        if running:
            st.html(_HOLD, unsafe_allow_javascript=True)


def compact_uploader() -> None:
    """Show only the button of the uploader in the container whose key is `pair-bar`."""
    st.html(_COMPACT_UPLOADER)


def narrow_margins() -> None:
    st.html(_ROOMY)
