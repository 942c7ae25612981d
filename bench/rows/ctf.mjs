// Function calls in CTF, beside babeltrace2.
import assert from 'node:assert/strict';
import { generator, source, ust20m, ust2m } from '../inputs.mjs';
import {
  atMost, countCalls, faster, measure, measureBare, measureBuild, measurePeer, peakMemory, run,
  scratch, seconds, sextant, tableRows,
} from '../measure.mjs';

const MEMORY_MB = 160;

const babeltrace = (trace) => measurePeer(['babeltrace2', '-o', 'dummy', trace]);

async function decode() {
  const trace = await ust20m();
  const ours = measure([sextant, 'events', trace, '--count', '--no-cache']);
  assert.ok(Number(ours.output) > 19e6);
  return [faster('events --count against babeltrace2', ours, babeltrace(trace), 40)];
}

async function build() {
  const trace = await ust20m();
  const ours = measureBuild([trace]);
  assert.ok(countCalls(ours.store) > 9.5e6);
  return [
    faster("build against babeltrace2's decoding", ours, babeltrace(trace), 33),
    atMost('store for each event', ours.bytes / ours.info.events, 4, ' B'),
    peakMemory('20 million events', ours, MEMORY_MB),
  ];
}

async function smallMemory() {
  const trace = await ust20m();
  const functions = (built) => tableRows('functions', built.store, '--sort', 'function');
  const wanted = functions(measureBuild([trace], { runs: 1 }));
  const ours = measureBuild([trace, '--memory', '32M']);
  assert.deepEqual(functions(ours), wanted);
  return [peakMemory('with --memory 32M', ours, MEMORY_MB / 4)];
}

function buildSynthetic(what, events, paths) {
  const from = generator('ctf', events, paths);
  const ours = measureBuild(['-', '--metadata', source('synthetic.tsdl')], { from, runs: 1 });
  assert.equal(countCalls(ours.store), events / 2);
  return [peakMemory(what, ours, MEMORY_MB)];
}

/** The slowest of the whole trace and some ranges of it whose ends fall anywhere. */
function slowestQuery(command, store) {
  const { start, end } = JSON.parse(run([sextant, 'info', store, '--format', 'json']));
  const offset = (part) => `+${Math.round((end - start) * part)}`;
  return [[0, 1], [0.013, 0.987], [0.31, 0.72], [0.5, 0.501]]
    .map(([from, to]) => ['--from', offset(from), '--to', offset(to)])
    .map((range) => measure([sextant, ...command, store, ...range], { runs: 5 }))
    .reduce((a, b) => (a.seconds > b.seconds ? a : b));
}

async function ranges() {
  run([sextant, 'build', await ust2m(), '-o', scratch('small')]);
  run([sextant, 'build', await ust20m(), '-o', scratch('large')]);
  return [['flame'], ['table', 'functions']].map((command) => {
    const [small, large] = ['small', 'large'].map((name) => slowestQuery(command, scratch(name)));
    const detail = `${seconds(large)} against ${seconds(small)}`;
    const what = `${command.join(' ')}, cost at 20 M against 2 M`;
    return atMost(what, large.seconds / small.seconds, 1.5, 'x', detail);
  });
}

async function seek() {
  const trace = await ust20m();
  const scan = measureBare([sextant, 'events', trace, '--count', '--no-cache']);
  run([sextant, 'build', trace]);
  const slowest = [0.11, 0.37, 0.64, 0.999]
    .map((part) => Math.floor(Number(scan.output) * part))
    .map((rank) => measureBare([sextant, 'events', trace, '--skip', rank, '--limit', 1]))
    .reduce((a, b) => (a.seconds > b.seconds ? a : b));
  assert.match(slowest.output, /func_e/);
  return [faster('one event by the index against a scan', slowest, scan, 20)];
}

export const rows = {
  decode,
  build,
  ranges,
  seek,
  'small-memory': smallMemory,
  long: () => buildSynthetic('a billion events from a pipe', 1e9, 1000),
  paths: () => buildSynthetic('100,000 call paths', 20e6, 100000),
};
