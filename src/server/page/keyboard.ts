// Keys work on what the views mark up: `data-key="r"` is pressed by R, and `data-item` can be moved between.

const DIRECTIONS: Readonly<Record<string, readonly [x: number, y: number]>> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
/** How much a step aside counts, against a step ahead. */
const SIDEWAYS_COST = 3;

function items(): HTMLElement[] {
  return [...document.querySelectorAll<HTMLElement>('[data-item]')];
}

function step(by: number): void {
  const all = items();
  const at = all.findIndex((item) => item === document.activeElement);
  all[at < 0 ? 0 : at + by]?.focus();
}

function nearest(from: HTMLElement, [x, y]: readonly [number, number]): HTMLElement | undefined {
  const centre = (element: HTMLElement): [number, number] => {
    const { left, top, width, height } = element.getBoundingClientRect();
    return [left + width / 2, top + height / 2];
  };
  const [fromX, fromY] = centre(from);
  const scored = items()
    .filter((item) => item.dataset.item === from.dataset.item)
    .map((item) => {
      const [toX, toY] = centre(item);
      const [ahead, aside] = [(toX - fromX) * x + (toY - fromY) * y, Math.abs((toX - fromX) * y + (toY - fromY) * x)];
      return { item, ahead, cost: ahead + SIDEWAYS_COST * aside };
    });
  const reach = (x === 0 ? from.offsetHeight : from.offsetWidth) / 4;
  return scored.filter(({ ahead }) => ahead > reach).sort((a, b) => a.cost - b.cost)[0]?.item;
}

export function onKeyDown(event: KeyboardEvent): void {
  const target = event.target as HTMLElement;
  if (event.metaKey || event.ctrlKey || event.altKey || document.querySelector('dialog[open]')) return;
  if (target.matches('input, select')) {
    if (event.key === 'Escape') target.blur();
    if (event.key === 'Enter' && target.matches('[type=search]')) step(1);
    return;
  }
  const direction = DIRECTIONS[event.key];
  const bound = [...document.querySelectorAll<HTMLElement>('[data-key]')].findLast(
    (one) => one.dataset.key === event.key,
  );
  if (event.key === 'j' || event.key === 'k') step(event.key === 'j' ? 1 : -1);
  else if (direction && target.dataset.item !== undefined) nearest(target, direction)?.focus();
  else if (bound instanceof HTMLInputElement) bound.focus();
  else if (bound) bound.click();
  else return;
  event.preventDefault();
}
