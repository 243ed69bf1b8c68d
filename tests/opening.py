"""A page from the entry point, without a browser."""

import html
import re

import pandas as pd
from streamlit.testing.v1 import AppTest

from eaan.home import APP_ROOT


def open_page(name, **state):
    app = AppTest.from_file(str(APP_ROOT / "app.py"), default_timeout=120).run()
    for key, value in state.items():
        app.session_state[key] = value
    app.switch_page(f"pages/{name}.py").run()
    assert not app.exception
    return app


def small_table(app):
    """The page's first table that is plain HTML."""
    body = next(one.proto.body for one in app.get("html") if 'class="small-table"' in one.proto.body)
    names, *rows = (re.findall(r"<t[hd]\b[^>]*>([^<]*)", html.unescape(row)) for row in body.split("<tr>")[1:])
    return pd.DataFrame(rows, columns=names)
