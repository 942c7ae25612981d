// The kinds of case for a limit, and what they build their input from. A case is (limit, t) => void.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { Home, root } from '../sextant.mjs';

export const list = (count, make) => Array.from({ length: count }, (_, i) => make(i));
export const joined = (count, make, between = '') => list(count, make).join(between);
export const nested = (depth, open, core, close) => open.repeat(depth) + core + close.repeat(depth);
export const event = (time, name, fields) => `${JSON.stringify({ time, name, fields })}\n`;
export const oneEvent = (home, fields = { a: 1 }) => home.write('trace', event(1, 'e', fields));

/** For a case that takes much time, memory or disk. */
export const slow = (run) => Object.assign(run, { slow: true });

/**
 * `make(home, size)` gives a command's arguments. Just past the limit, and not at it, the command
 * says `message`. Where the limit counts more than the input's own size, `slack` is the share by
 * which both tries keep away from it.
 */
const says = (fails) => (message, make, slack = 0) => (limit) => {
  const [within, past] = [Math.floor(limit * (1 - slack)), Math.ceil(limit * (1 + slack)) + 1].map((size) => {
    const home = new Home();
    const result = home.run(make(home, size));
    fs.rmSync(home.folder, { recursive: true });
    return result;
  });
  assert.equal(within.status, 0, within.stderr);
  assert.doesNotMatch(within.stderr, message);
  assert.match(past.stderr, message);
  assert.ok((fails ? [1, 2] : [0]).includes(past.status), `${past.status}: ${past.stderr}`);
};
export const refuses = says(true);
export const warns = says(false);

/** `count(home, size, t)` tells how many of so many things are kept. */
export const keeps = (count) => async (limit, t) => assert.equal(await count(new Home(), limit + 3, t), limit);

/** `holds(home, size)` is true at the limit, and false just past it. */
export const holdsUpTo = (holds, slack = 0) => (limit) => {
  const sizes = [Math.floor(limit * (1 - slack)), Math.ceil(limit * (1 + slack)) + 1];
  assert.deepEqual(sizes.map((size) => holds(new Home(), size)), [true, false]);
};

/** The value of a constant in a source file or folder. */
export function constant(place, name) {
  const path = `${root}/${place}`;
  const files = fs.statSync(path).isFile() ? [path] : fs.readdirSync(path).map((file) => `${path}/${file}`);
  const text = files.filter((file) => /\.(c|h|ts)$/.test(file)).map((file) => fs.readFileSync(file, 'utf8')).join('');
  const plain = text.replace(/\(int64_t\)|UINT64_C\(/g, '').replaceAll('UINT32_MAX', 2 ** 32 - 1);
  const found = plain.match(new RegExp(`\\b${name} (?:= )?\\(?(\\d+)\\)?(?: << (\\d+))?`));
  assert.ok(found, `${place} has no ${name}`);
  return found[1] * 2 ** (found[2] ?? 0);
}

/** For a limit that no test can reach: the figure is that of the source. */
export const stated = (place, name) => (limit) => assert.equal(constant(place, name), limit);

/** The same for a limit that the named test in another file passes, or a lower setting of it. */
export const testedIn = (file, title, place, name) => (limit) => {
  assert.ok(fs.readFileSync(`${root}/tests/${file}`, 'utf8').includes(title), `${file} lacks ${title}`);
  stated(place, name)(limit);
};
