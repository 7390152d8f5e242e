// Appended to a report by html.rs. It uses the page as a reader would, and logs what it saw.
"use strict";
{
  /** @type {(selector: string, within?: ParentNode) => Element[]} */
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  /** @type {(selector: string, within?: ParentNode) => (string | null)[]} */
  const texts = (selector, within) => all(selector, within).map((element) => element.textContent);

  /** @type {(value: number) => object | null} */
  const scrubTo = (value) => {
    const scrubber = document.querySelector("input");
    if (!scrubber) return null;
    scrubber.valueAsNumber = value;
    scrubber.dispatchEvent(new Event("input"));
    const curtain = all(".curtain")[0].getBoundingClientRect().left;
    return { clock: texts("output")[0], tallies: texts(".tally"), curtain };
  };

  /** @type {(a: DOMRect, b: DOMRect) => boolean} */
  const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
  const labels = all(".x text, .y text").map((label) => ({ text: label.textContent, box: label.getBoundingClientRect() }));
  const collisions = labels.flatMap((a, index) =>
    labels.slice(0, index).flatMap((b) => (overlap(a.box, b.box) ? [[a.text, b.text]] : [])),
  );

  const rows = all("[data-metric]").map((row) => [row.getAttribute("data-metric"), texts("td", row)]);
  const seen = {
    title: texts("h1")[0],
    names: texts(".metrics thead th"),
    metrics: Object.fromEntries(rows),
    charts: all("svg.plot").length,
    images: all("img").length,
    fetched: performance.getEntriesByType("resource").length,
    spills: document.documentElement.scrollWidth > window.innerWidth,
    collisions,
    scrubbed: [100, 600].map(scrubTo),
  };
  console.log(`seen:${JSON.stringify(seen)}:end`);
}
