// Small enough to be inlined into another file's function. The ✓ makes its source a wide string.
"use strict";

exports.scramble = function scramble(state) {
  return (Math.imul(Math.imul(state, 1103515245) ^ (state >>> 7), 69069) + 1) | 0; // hot
};
