// The side of the map. Users' text only ever enters the page as text nodes.

const PAGE = 9;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const button = (text, onclick, more = {}) => element("button", { onclick, ...more }, text);
const thousands = (number) => number.toLocaleString("en");

// A photo and its caption; an empty frame while it is on its way.
function photoParts(photo, score = "") {
  const picture = photo?.url
    ? element("img", { className: "picture", src: photo.url, alt: "" })
    : element("div", { className: "picture" }, photo?.problem);
  const words = element("div", { className: "words", dir: "auto" }, score && element("b", {}, `${score} `), photo?.caption);
  return [picture, words];
}

const credit = (photo) => element("div", { className: "credit" }, photo?.credit);

// It shows the photo that was clicked, else the selection, else `beside`: a title and a text, with either a
// `photo` and its `hits` (rows and cosines) or `bars` (names, values and whether each is the chosen one).
class Panel {
  constructor(box, map) {
    Object.assign(this, { box, map, rows: [] });
  }

  render() {
    const { memory, selection, beside } = this.map;
    const content = memory.clicked !== null ? this.detail(memory.clicked) : selection.length ? this.page() : this.rest(beside);
    const parts = content.filter(Boolean);
    // Replacing a button between the press and the release would lose the click.
    const markup = parts.map((part) => part.outerHTML).join("");
    if (markup === this.markup) return;
    const focused = this.box.getRootNode().activeElement?.ariaLabel;
    this.markup = markup;
    this.box.replaceChildren(...parts);
    [...this.box.querySelectorAll("footer button")].find((one) => focused && one.ariaLabel === focused)?.focus();
  }

  header(title, ...buttons) {
    return element("header", {}, element("h3", {}, title), ...buttons);
  }

  footer(...pager) {
    const { selection, scene, exporting } = this.map;
    const what = selection.length ? `${thousands(selection.length)} selected` : `all ${thousands(scene.rows.length)}`;
    const options = { className: "export", disabled: Boolean(exporting), title: "As a CSV file" };
    return element("footer", {}, ...pager, button(`Export ${what}`, () => this.map.export(), options));
  }

  cards(hits) {
    this.rows = hits.map(([row]) => row);
    const cards = hits.map(([row, cosine]) => {
      const photo = this.map.photo(row);
      const card = element("button", { className: "hit", title: photo ? `${photo.caption}\n${photo.credit}` : "" });
      card.append(...photoParts(photo, cosine?.toFixed(2)));
      card.dataset.row = row;
      card.onclick = () => this.map.click(row);
      card.onpointerenter = () => this.map.ring(row);
      card.onpointerleave = () => this.map.ring(null);
      return card;
    });
    return element("div", { className: "cards" }, ...cards);
  }

  detail(row) {
    const photo = this.map.photo(row);
    this.rows = [row];
    const shown = element("div", { className: "detail" }, ...photoParts(photo), credit(photo));
    shown.dataset.row = row;
    return [
      this.header(photo?.match ? `Match ${photo.match}` : "Photo", button("Back", () => this.map.click(null))),
      shown,
      button("Open in Attention", () => this.map.open(row), { className: "open" }),
    ];
  }

  page() {
    const { memory, selection } = this.map, pages = Math.ceil(selection.length / PAGE);
    memory.page = Math.min(memory.page, pages - 1);
    const first = memory.page * PAGE, rows = selection.slice(first, first + PAGE);
    const turn = (text, ariaLabel, by, disabled) => button(text, () => this.map.turnPage(by), { ariaLabel, disabled });
    return [
      this.header(`${thousands(selection.length)} selected`, button("Clear", () => this.map.select([]))),
      this.cards(rows.map((row) => [row])),
      this.footer(
        turn("‹", "Previous page", -1, memory.page === 0),
        `${thousands(first + 1)} to ${thousands(first + rows.length)}`,
        turn("›", "Next page", 1, memory.page === pages - 1),
      ),
    ];
  }

  rest({ title, text, photo, hits = [], bars = [] }) {
    const [picture, words] = photoParts(photo), longest = Math.max(1, ...bars.map(([, value]) => value));
    return [
      this.header(title),
      photo && element("div", { className: "own" }, picture, element("div", {}, words, credit(photo))),
      element("p", { className: "quiet" }, text),
      this.cards(hits),
      ...bars.map(([name, value, chosen]) => {
        const bar = element("i", { style: `width: ${(100 * value) / longest}%` });
        const parts = [element("span", {}, name), element("span", {}, value.toFixed(2)), bar];
        return element("div", { className: chosen ? "bar chosen" : "bar" }, ...parts);
      }),
      this.footer(),
    ];
  }
}
