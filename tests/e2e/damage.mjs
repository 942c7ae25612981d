// The ways in which files get damaged, drawn from a seed.
import { createHash } from 'node:crypto';

/** Gives a function that draws whole numbers below its argument, the same ones for the same seed. */
export function seeded(seed) {
  let draws = 0;
  return (bound) => createHash('sha256').update(`${seed} ${draws++}`).digest().readUInt32LE() % bound;
}

const splice = (bytes, at, removed, added = []) =>
  Buffer.concat([bytes.subarray(0, at), Buffer.from(added), bytes.subarray(at + removed)]);
const overwrite = (bytes, at, added) =>
  splice(bytes, at, added.length, added).subarray(0, bytes.length);
const repeated = (byte, count) => Buffer.alloc(count, byte);

/** Each gives the damaged bytes, or null for no file. The first come up even in a short run. */
export const damages = Object.entries({
  flipped: (bytes, at, draw) => overwrite(bytes, at, [bytes[at] ^ (1 << draw(8))]),
  cut: (bytes, at) => bytes.subarray(0, at),
  saturated: (bytes, at, draw) => overwrite(bytes, at, repeated(0xff, 1 << draw(4))),
  removed: () => null,
  zeroed: (bytes, at, draw) => overwrite(bytes, at, repeated(0, 1 << draw(13))),
  scrambled: (bytes, at, draw) =>
    overwrite(bytes, at, Array.from({ length: 1 << draw(6) }, () => draw(256))),
  shortened: (bytes, at, draw) => splice(bytes, at, 1 << draw(10)),
  doubled: (bytes, at, draw) => splice(bytes, at, 0, bytes.subarray(at, at + (1 << draw(13)))),
  enlarged: (bytes, at, draw) => splice(bytes, at, 0, '9'.repeat(1 + draw(20))),
  emptied: () => Buffer.alloc(0),
});

/** An offset, more often in a header than in the bulk, and seldom in padding. */
export function drawOffset(bytes, draw) {
  const reach = Math.max(1, draw(4) === 0 ? Math.min(bytes.length, 128) : bytes.length);
  let at = draw(reach);
  for (let tries = 0; tries < 20 && bytes.subarray(at, at + 16).every((byte) => !byte); tries++) {
    at = draw(reach);
  }
  return at;
}
