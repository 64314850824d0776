// A canvas that stays sharp at any size, and follows the theme.

/** Returns a function that asks for `paint(context, width, height)` before the next frame is shown. */
export function painter(canvas, signal, paint) {
  let asked = false;
  const now = () => {
    asked = false;
    const { clientWidth: width, clientHeight: height } = canvas;
    if (!width || !height) return;
    const size = [width, height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
    const context = canvas.getContext("2d");
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    paint(context, width, height);
  };
  const soon = () => {
    if (!asked) requestAnimationFrame(now);
    asked = true;
  };
  const observer = new ResizeObserver(now);
  observer.observe(canvas);
  signal.addEventListener("abort", () => observer.disconnect());
  document.addEventListener("theme", soon, { signal });
  return soon;
}

/** A colour of the theme, as a canvas takes it. */
export function colour(name) {
  const probe = document.head;
  probe.style.color = `var(--${name})`;
  return getComputedStyle(probe).color;
}
