// What the trace is, what was lost or repaired in it, and what it lacks.
import { adviceOn } from '../advice';
import type { Note } from '../api';
import { definitions, el } from '../dom';
import { formatClock, formatCount, plural, titleOf } from '../format';
import { openWideDialog } from '../popups';
import type { State } from '../state';

function describe({ name, count, examples }: Note): HTMLElement {
  const title = el('strong', {}, `${titleOf(name)}: ${formatCount(count)}`);
  return el('li', {}, title, ...examples.map((example) => el('div.hint', {}, example)));
}

export function showNotes(state: State): void {
  const { traces, end, error, notes = [], capabilities = [], advice = {} } = state.experiment;
  const lacking = Object.keys(advice).map((name): [string, string] => [
    name,
    adviceOn(state, [name]).join(),
  ]);
  openWideDialog(
    'About this trace',
    error && el('p.problem', {}, error),
    definitions([
      ...traces.map((trace): [string, string] => [
        'Trace',
        `${trace.path} (${plural(trace.nbEvents, 'event')})`,
      ]),
      ['First event', formatClock(state.origin)],
      ['Last event', formatClock(BigInt(end))],
      ['Capabilities', capabilities.join(', ') || 'none'],
    ]),
    el('h3', {}, 'Losses and repairs'),
    notes.length > 0
      ? el('ul.notes', {}, ...notes.map(describe))
      : el('p.hint', {}, 'Nothing was lost, skipped or repaired.'),
    lacking.length > 0 &&
      el('details', {}, el('summary', {}, 'What to record to see more'), definitions(lacking)),
  );
}
