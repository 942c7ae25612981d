// What a tab of the bottom panel is, and what the tabs share.
import { type Sheet, recordOf } from '../api';
import { el, emptyState, fill, onSubmit, searchBox } from '../dom';
import { formatDuration } from '../format';
import { messageOf } from '../http';
import { revealRow } from '../navigate';
import { attempt } from '../popups';
import type { State } from '../state';
import { Latest } from '../tasks';
import { lengthOf } from '../time';
import type { GridOptions } from './grid';

export interface Pane {
  readonly element: HTMLElement;
  /** Called when the pane comes into sight, and there after any change of the state. */
  update(): void;
}

export interface PaneKind {
  /** Its name in links. Its own options begin with this. */
  id: string;
  title: string;
  create(state: State): Pane;
}

const SETTLE_MS = 80;

/** Asks the server again only when the question has changed, and shows a failure in place. */
export class Loader {
  readonly body = el('div.body');
  private question = '';
  private version = -1;
  private readonly work = new Latest((error) => {
    this.body.ariaBusy = 'false';
    fill(this.body, emptyState('That did not work', messageOf(error)));
  });

  constructor(private readonly state: State) {}

  /** A growing store asks again, but never interrupts an answer or disturbs a paused view. */
  load(question: unknown[], answer: (signal: AbortSignal) => Promise<void>): void {
    const { version, following, live } = this.state;
    const key = JSON.stringify(question, (_, item) =>
      typeof item === 'bigint' ? `${item}` : item,
    );
    const changed = key !== this.question;
    if (!changed && (version === this.version || (live && (this.work.active || !following)))) {
      return;
    }
    [this.question, this.version] = [key, version];
    this.body.ariaBusy = `${changed}`;
    this.work.run(async (signal) => {
      // A drag changes the question many times a second.
      await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
      signal.throwIfAborted();
      await answer(signal);
      this.body.ariaBusy = 'false';
    });
  }
}

export function scopeOf({ selection }: State): string {
  return selection ? `the selected ${formatDuration(lengthOf(selection))}` : 'the whole trace';
}

/** For a grid whose order is kept in an option. */
export function sortedBy(state: State, option: string, sort = state.option(option)): GridOptions {
  return { origin: state.origin, sort, onSort: (order) => state.setOption(option, order) };
}

/** For a grid whose rows lead to the time line, if they have a time. */
export function revealing(state: State, sheet: Sheet): Partial<GridOptions> {
  const timed = sheet.columns.some(({ name }) => name === 'start' || name === 'time');
  return timed ? { onChoose: (row) => attempt(revealRow(state, recordOf(sheet, row))) } : {};
}

/** The box for a grid's filter, which is kept in an option. */
export function rowFilter(state: State, option: string): HTMLInputElement {
  const box = searchBox('Filter rows', 'Filter: a name, or an expression', state.option(option));
  onSubmit(box, () => state.setOption(option, box.value));
  return box;
}
