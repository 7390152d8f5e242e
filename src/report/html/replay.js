// Plays the replay. The lanes are already drawn: this moves a curtain over them, and counts what
// each request is doing at its edge.
"use strict";
{
  const PLAY_SECONDS = 12;

  /**
   * @template {Element} T
   * @param {ParentNode} parent
   * @param {string} selector
   * @param {new () => T} type
   * @returns {T[]}
   */
  const all = (parent, selector, type) =>
    [...parent.querySelectorAll(selector)].flatMap((element) => (element instanceof type ? [element] : []));

  const [replay] = all(document, "#replay", HTMLElement);
  const [controls] = all(replay, ".controls", HTMLElement);
  const [button] = all(controls, "button", HTMLButtonElement);
  const [scrubber] = all(controls, "input", HTMLInputElement);
  const [clock] = all(controls, "output", HTMLOutputElement);
  const end = Number(scrubber.max);

  /**
   * @param {SVGAnimatedLength} length in percent
   * @returns {number} from 0 to 1
   */
  const share = (length) => length.baseVal.valueInSpecifiedUnits / 100;

  /**
   * @param {SVGGElement} lane
   * @param {number} now from 0 to 1
   * @returns {string | undefined} its outcome or else what it is doing; nothing before it arrives
   */
  const stateOf = (lane, now) => {
    const outcome = all(lane, "circle", SVGCircleElement).find((dot) => share(dot.cx) <= now);
    const isNow = (/** @type {SVGRectElement} */ step) => share(step.x) <= now && now < share(step.x) + share(step.width);
    return (outcome ?? all(lane, "rect", SVGRectElement).find(isNow))?.className.baseVal;
  };

  /**
   * @param {HTMLElement} stage
   * @param {number} now from 0 to 1
   */
  const tally = (stage, now) => {
    /** @type {Map<string, number>} */
    const counts = new Map();
    for (const lane of all(stage, ".lane", SVGGElement)) {
      const state = stateOf(lane, now);
      if (state) counts.set(state, (counts.get(state) ?? 0) + 1);
    }
    const words = [...counts].sort().map(([state, count]) => `${count} ${state === "cache" ? "at the cache" : state}`);
    all(stage, ".tally", HTMLElement)[0].textContent = words.join(" · ");
  };

  const draw = () => {
    const now = scrubber.valueAsNumber / end;
    const ms = Number(scrubber.dataset.spanMs) * now ** Number(scrubber.dataset.power);
    clock.value = ms < 1000 ? `${ms.toFixed(1)} ms` : `${(ms / 1000).toFixed(2)} s`;
    scrubber.setAttribute("aria-valuetext", clock.value);
    replay.style.setProperty("--now", String(now));
    replay.classList.toggle("under-way", now < 1);
    for (const stage of all(replay, ".stage", HTMLElement)) tally(stage, now);
  };

  /** The animation frame that is due; 0 while paused. */
  let frame = 0;

  const pause = () => {
    cancelAnimationFrame(frame);
    frame = 0;
    button.textContent = "Play";
  };

  const play = () => {
    const from = scrubber.valueAsNumber % end;
    const started = performance.now();
    const advance = () => {
      scrubber.valueAsNumber = from + (end * (performance.now() - started)) / (PLAY_SECONDS * 1000);
      draw();
      if (scrubber.valueAsNumber < end) frame = requestAnimationFrame(advance);
      else pause();
    };
    button.textContent = "Pause";
    advance();
  };

  button.addEventListener("click", () => (frame ? pause() : play()));
  scrubber.addEventListener("input", () => {
    pause();
    draw();
  });
  controls.hidden = false;
  draw();
}
