import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { calls, packet, writeTrace } from './ctf.mjs';
import { Home, root } from './sextant.mjs';

const work = [
  { time: 10, name: 'work_begin', fields: { tid: 1, fn: 'parse' } },
  { time: 30, name: 'work_end', fields: { tid: 1 } },
]
  .map((event) => `${JSON.stringify(event)}\n`)
  .join('');

test('a suggested map gives the calls as it is', () => {
  const home = new Home();
  const trace = home.write('work.jsonl', work);
  const map = home.write('work.yaml', home.ok('map', 'suggest', trace));
  const rows = home.rows('table', 'calls', trace, '--map', map);
  assert.deepEqual(
    rows.map((call) => [call.tid, call.function, call.start, call.end]),
    [['1', 'parse', '10', '30']],
  );
});

test("maps are listed and printed, and the user's replace the built-in", () => {
  const home = new Home();
  const listed = () => home.rows('map', 'list').find((map) => map.name === 'lttng-ust');
  const builtIn = fs.readFileSync(path.join(root, 'maps/lttng-ust.yaml'), 'utf8');
  assert.equal(home.ok('map', 'show', 'lttng-ust'), builtIn);
  assert.equal(listed().source, 'built-in');

  const own = 'name: lttng-ust\nrules: [{ on: a, emit: mem.free }]\n';
  const file = home.write('.config/sextant/maps/mine.yaml', own);
  assert.equal(home.ok('map', 'show', 'lttng-ust'), own);
  assert.deepEqual(listed(), { name: 'lttng-ust', source: home.path(file), capabilities: 'memory' });
});

test('wrong usage of map says what is right', () => {
  const home = new Home();
  home.fails(2, /did you mean 'lttng-ust'/, 'map', 'show', 'lttng-us');
  home.fails(2, /list, show NAME, or suggest TRACE/, 'map', 'show');
});

test("a map in the user's folder leaves a text trace without its events alone", () => {
  const home = new Home();
  home.write(
    '.config/sextant/maps/ticks.yaml',
    'when: { events: boot }\ntime: n\nrules: [{ on: "*", emit: counter, with: { name: name, value: n } }]',
  );
  const line = (name) => `${JSON.stringify({ time: 5, name, fields: { n: 9 } })}\n`;
  const other = home.info(home.write('other.jsonl', line('tick')));
  assert.deepEqual([other.start, other.capabilities], [5, []]);
  const meant = home.info(home.write('meant.jsonl', line('tick') + line('boot')));
  assert.deepEqual([meant.start, meant.capabilities], [9, ['counter']]);
});

test('a suggested map does not repeat what a built-in map does', () => {
  const home = new Home();
  writeTrace(home, 'ust', packet(calls(2)));
  const map = home.write('ust.yaml', home.ok('map', 'suggest', 'ust'));
  assert.match(home.read('ust.yaml'), /func_entry is read by the map lttng-ust/);
  assert.deepEqual(home.rows('table', 'calls', 'ust', '--map', map), home.rows('table', 'calls', 'ust'));
  assert.match(home.ok('map', 'suggest', 'ust', '--no-map', 'lttng-ust'), /emit: call.enter/);
});

test('a map that fits no event of a text trace gets a warning', () => {
  const home = new Home();
  const trace = home.write('work.jsonl', work);
  const map = home.write('m.yaml', 'rules: [{ on: misspelt, emit: mem.free }]');
  assert.equal(home.info(trace, '--map', map).notes.unused_maps.count, 1);
  home.write('m.yaml', 'rules: [{ on: "*", emit: mem.free }]');
  assert.equal(home.info(trace, '--map', map).notes.unused_maps, undefined);
});

test('info says which context would improve a capability', () => {
  const home = new Home();
  writeTrace(home, 'ust', packet(calls(1)));
  assert.equal(home.info('ust').traces[0].advice['call-stack'], undefined);
  home.write('ust/metadata', home.read('ust/metadata').replace('vtid', 'other'));
  assert.match(home.info('ust').traces[0].advice['call-stack'], /vtid context/);
  assert.match(home.ok('info', 'ust'), /from map lttng-ust\n +record with the vtid context/);
});

test('one misspelt event among right ones is noted, however the trace is read', () => {
  const home = new Home();
  const traces = [home.write('a.jsonl', work), home.write('b.jsonl', work)];
  const rules = (right, wrong) => `rules:\n- { on: ${right}, emit: mem.free }\n- { on: ${wrong}, emit: mem.free }`;
  const map = home.write('m.yaml', rules('work_begin', 'work_edn'));
  const noted = /unmatched_rules \(1\): m.yaml:3: .* event 'work_edn'; did you mean 'work_end'/;
  home.fails(0, noted, 'table', 'memory', traces[0], '--map', map);
  home.fails(0, noted, 'table', 'memory', ...traces, '--map', map);
  home.fails(0, noted, 'check', map, '--trace', traces[0]);
  assert.match(home.run(['live', '-', '-o', 'store', '--map', map], work).stderr, noted);

  home.write('m.yaml', rules('parse', 'prase'));
  home.write('own.json', '[{"ph": "X", "name": "parse", "ts": 1, "dur": 1}]');
  home.fails(0, /unmatched_rules \(1\): m.yaml:3: own.json has no event 'prase'/, 'check', map, '--trace', 'own.json');
});

test("a beginner's mistakes in a map get advice that fits", () => {
  const home = new Home();
  const check = (pattern, text, ...more) => home.fails(1, pattern, 'check', home.write('m.yaml', text), ...more);
  check(/'call.begin' among call.enter, call.exit, call.complete\n/, 'rules: [{ on: a, emit: call.begin }]');
  check(/single quotes/, 'log: { pattern: "(?<time>\\d+)" }');
  const log = path.join(root, 'examples/log/orders.log');
  check(/pattern fits its lines/, "log: { pattern: '^(?<time>never)' }", '--trace', log);
  assert.match(home.ok('check', log.replace(/log$/, 'yaml'), '--trace', log), /map orders is valid/);
  const more = home.write('more.yaml', 'rules: [{ on: failure, emit: mem.free }]');
  assert.match(home.ok('check', more, '--trace', log, '--map', log.replace(/log$/, 'yaml')), /is valid/);
  home.fails(0, /needs its --map/, 'live', log, '-o', 'store', '--idle-exit', '1ms');
});
