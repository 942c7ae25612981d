// What changed between a baseline and the selection, or the whole trace.
import { type Experiment, type Sheet, listExperiments } from '../api';
import { button, el, emptyState, fill, refill, select } from '../dom';
import { fromTyped } from '../expression';
import { formatTime } from '../format';
import { modelOf } from '../http';
import { attempt, toast } from '../popups';
import type { State } from '../state';
import type { Range } from '../time';
import { grid } from './grid';
import { type Pane, type PaneKind, Loader, rowFilter, scopeOf, sortedBy } from './pane';

const MOST_ROWS = 500;
const RETRY_MS = 400;

class DiffPane implements Pane {
  readonly element: HTMLElement;
  private readonly controls = el('span.controls');
  private readonly hint = el('span.hint');
  private readonly loader: Loader;
  private others: Experiment[] = [];
  private shownControls = '';

  constructor(private readonly state: State) {
    this.loader = new Loader(state);
    const filter = rowFilter(state, 'diff.filter');
    this.element = el(
      'div.pane',
      {},
      el('div.bar', {}, this.controls, filter, this.hint),
      this.loader.body,
    );
    this.listOthers();
    // Another experiment is opened in another tab.
    addEventListener('focus', () => this.listOthers());
  }

  private listOthers(): void {
    const keep = (all: Experiment[]) => {
      this.others = all.filter(({ UUID }) => UUID !== this.state.api.uuid);
      this.state.emit('options');
    };
    attempt(listExperiments().then(keep));
  }

  /** The option is a range of this experiment as "START,END", or another's UUID. */
  private get baseline(): { range?: Range; uuid?: string } {
    const option = this.state.option('diff.baseline');
    const [, start, end] = /^(-?\d+),(-?\d+)$/.exec(option) ?? [];
    return start && end
      ? { range: { start: BigInt(start), end: BigInt(end) } }
      : { uuid: option || undefined };
  }

  private get question() {
    const { range, uuid } = this.baseline;
    const ends = (of?: Range) => of && [of.start, of.end];
    return {
      baseline: uuid,
      baseline_range: ends(range),
      selection_range: ends(this.state.selection),
    };
  }

  /** There is no answer while either side is being read. */
  private async ask<Model>(
    route: string,
    parameters: object,
    signal?: AbortSignal,
  ): Promise<Model> {
    const path = `${this.state.api.path}/${route}`;
    for (;;) {
      const model = await modelOf<Model>(path, parameters, signal);
      if (model) {
        return model;
      }
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }

  private keepSelection(): void {
    const { selection } = this.state;
    if (selection) {
      this.state.setOption('diff.baseline', `${selection.start},${selection.end}`);
    } else {
      toast('Drag across the tracks to select a range first.');
    }
  }

  private async savePicture(): Promise<void> {
    const { svg } = await this.ask<{ svg: string }>('diff/flamegraph', this.question);
    const href = URL.createObjectURL(new Blob([svg], { type: 'image/svg+xml' }));
    el('a', { href, download: 'diff.svg' }).click();
    URL.revokeObjectURL(href);
  }

  private showControls(): void {
    const { state } = this;
    const { range } = this.baseline;
    const chosen = state.option('diff.baseline');
    const choices: [string, string][] = [['', 'No baseline']];
    if (range) {
      choices.push([
        chosen,
        `${formatTime(range.start, state.origin)} to ${formatTime(range.end, state.origin)}`,
      ]);
    }
    choices.push(...this.others.map(({ UUID, name }): [string, string] => [UUID, name]));
    const key = JSON.stringify([choices, chosen]);
    if (key !== this.shownControls) {
      this.shownControls = key;
      refill(
        this.controls,
        select('Baseline', choices, chosen, (to) => state.setOption('diff.baseline', to)),
        button('Use the selection as baseline', () => this.keepSelection()),
        chosen !== '' &&
          state.catalog.weights.length > 0 &&
          button('Save flame graph', () => attempt(this.savePicture())),
      );
    }
  }

  update(): void {
    const { state, loader } = this;
    this.showControls();
    const chosen = state.option('diff.baseline') !== '';
    this.hint.textContent = chosen ? `From the baseline to ${scopeOf(state)}` : '';
    const sort = state.option('diff.sort');
    const query = {
      ...this.question,
      filter: fromTyped(state.option('diff.filter'), 'name'),
      sort: sort || undefined,
      limit: MOST_ROWS,
    };
    loader.load([query], async (signal) => {
      if (!chosen) {
        const hint =
          'Select a range and use it as the baseline, then select another. Or choose another experiment.';
        fill(loader.body, emptyState('Choose a baseline', hint));
        return;
      }
      const sheet = await this.ask<Sheet>('diff', query, signal);
      refill(
        loader.body,
        sheet.rows.length > 0
          ? grid(sheet, sortedBy(state, 'diff.sort', sort))
          : emptyState('No rows', 'None passes the filter.'),
        sheet.rows.length === MOST_ROWS && el('div.bar', {}, 'Filter or sort to see the rest.'),
      );
    });
  }
}

export const diffPane: PaneKind = {
  id: 'diff',
  title: 'Compare',
  create: (state) => new DiffPane(state),
};
