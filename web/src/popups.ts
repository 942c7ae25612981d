// The tooltip, passing messages, and the frame of a dialog.
import { type Child, el, fill, iconButton } from './dom';
import { messageOf } from './http';
import { busy } from './tasks';

const POINTER_GAP = 14;
const TOAST_MS = 5000;
const tooltip = el('div.tooltip', { role: 'tooltip', hidden: true });
const toastLine = el('div.toast', { role: 'status', hidden: true });
let toastTimer = 0;

export const popups = [tooltip, toastLine];

export function showTooltip(at: MouseEvent, title: string, ...lines: Child[]): void {
  fill(tooltip, el('strong', {}, title), ...lines.map((line) => !!line && el('div', {}, line)));
  tooltip.hidden = false;
  const place = (pointer: number, size: number, room: number) =>
    pointer + POINTER_GAP + size < room
      ? pointer + POINTER_GAP
      : Math.max(0, pointer - POINTER_GAP - size);
  const x = place(at.clientX, tooltip.offsetWidth, innerWidth);
  const y = place(at.clientY, tooltip.offsetHeight, innerHeight);
  tooltip.style.translate = `${x}px ${y}px`;
}

export function hideTooltip(): void {
  tooltip.hidden = true;
}

export function toast(message: string): void {
  toastLine.textContent = message;
  toastLine.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toastLine.hidden = true), TOAST_MS);
}

export const report = (error: unknown) => toast(messageOf(error));

/** Lets work run on, and says so if it fails. */
export function attempt(work: Promise<unknown>): void {
  busy(work).catch(report);
}

export function openDialog(title: string, ...content: Child[]): HTMLDialogElement {
  const close = iconButton('close', 'Close', () => dialog.close());
  const dialog: HTMLDialogElement = el(
    'dialog',
    { ariaLabel: title, onclose: () => dialog.remove() },
    el('header', {}, el('h2', {}, title), close),
    el('div.content', { tabIndex: -1, autofocus: true }, ...content),
  );
  dialog.onpointerdown = (event) => void (event.target === dialog && dialog.close());
  hideTooltip();
  document.body.append(dialog);
  dialog.showModal();
  dialog.scrollTop = 0;
  return dialog;
}

export function openWideDialog(title: string, ...content: Child[]): void {
  openDialog(title, ...content).classList.add('wide');
}

/** Asks for one line. `accept` throws to say what is wrong with it. */
export function prompt(title: string, hint: string, accept: (text: string) => unknown): void {
  const input = el('input', { ariaLabel: title, spellcheck: false });
  const note = el('p.hint', { ariaLive: 'polite' }, hint);
  const form = el('form.bar', {}, input, el('button.primary', {}, 'OK'));
  const dialog = openDialog(title, form, note);
  form.onsubmit = async (event) => {
    event.preventDefault();
    try {
      await accept(input.value);
      dialog.close();
    } catch (error) {
      note.textContent = messageOf(error);
      note.classList.add('problem');
    }
  };
  input.focus();
}
