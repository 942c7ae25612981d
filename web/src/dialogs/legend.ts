import type { Style } from '../api';
import { paintOf } from '../canvas';
import { el } from '../dom';
import { openWideDialog } from '../popups';
import type { State } from '../state';

const SWATCH_HEIGHT = 16;

function entry({ title, colour, height }: Style): HTMLElement {
  const swatch = el('span.swatch');
  swatch.style.background = paintOf(colour).fill;
  swatch.style.height = `${Math.max(2, height * SWATCH_HEIGHT)}px`;
  return el('li', {}, swatch, title);
}

export function showLegend(state: State): void {
  const groups = state.catalog.graphs
    .filter((graph) => graph.styles.length > 0)
    .map((graph) =>
      el('section', {}, el('h3', {}, graph.title), el('ul.legend', {}, ...graph.styles.map(entry))),
    );
  const rest =
    'Calls, spans and the threads on a CPU take their colour from their name. A triangle is an ' +
    'instant. An arrow is a wake-up or a flow; arrows appear once few enough are in sight.';
  openWideDialog('Legend', el('div.columns', {}, ...groups), el('p.hint', {}, rest));
}
