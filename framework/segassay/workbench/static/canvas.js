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

const reductions = new WeakMap();

/**
 * Draw a picture at the origin of a context that is scaled by `scale`.
 *
 * A canvas reads only four pixels for each that it paints, which would break thin lines into dashes. So a picture that
 * is shown much smaller is reduced in steps first, but never below the size on screen.
 */
export function drawPicture(context, picture, scale) {
  const shownWidth = picture.width * scale * devicePixelRatio;
  let source = picture;
  while (source.width > 1.5 * shownWidth && source.width > 2) {
    source = reduced(source, source.width >= 2 * shownWidth ? 2 : 1.5);
  }
  context.imageSmoothingEnabled = scale < 3;
  context.drawImage(source, 0, 0, picture.width, picture.height);
}

function reduced(source, divisor) {
  if (!reductions.has(source)) reductions.set(source, new Map());
  const known = reductions.get(source);
  if (!known.has(divisor)) {
    const smaller = new OffscreenCanvas(Math.ceil(source.width / divisor), Math.ceil(source.height / divisor));
    smaller.getContext("2d").drawImage(source, 0, 0, smaller.width, smaller.height);
    known.set(divisor, smaller);
  }
  return known.get(divisor);
}

/** A colour of the theme, as a canvas takes it. */
export function colour(name) {
  const probe = document.head;
  probe.style.color = `var(--${name})`;
  return getComputedStyle(probe).color;
}
