// The positional encodings of gtutor/encodings.py, for a graph that the reader edits.

import { adjacency } from "../../widgets/js/graphs.js";
import { dot, range, sum } from "../../widgets/js/numbers.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @import { Matrix } from "../../widgets/js/numbers.js" */

/** @param {Matrix} a */
const transposed = (a) => a[0].map((_, j) => a.map((row) => row[j]));

/** @param {number} n */
const identity = (n) => range(n).map((i) => range(n).map((j) => Number(i === j)));

/** @type {(a: Matrix, b: Matrix) => Matrix} */
function product(a, b) {
  const columns = transposed(b);
  return a.map((row) => columns.map((column) => dot(row, column)));
}

/** @type {(drawing: Drawing, steps: number) => Matrix} [nodes, steps], as `random_walk_pe`. */
export function randomWalks(drawing, steps) {
  const step = adjacency(drawing).map((row) => row.map((entry) => entry && 1 / sum(row)));
  let walk = identity(step.length);
  const returns = range(steps).map(() => {
    walk = product(walk, step);
    return walk.map((row, i) => row[i]);
  });
  return transposed(returns);
}

/** @type {(drawing: Drawing, longest: number) => Matrix} [nodes, longest − 2], as `ring_pe`. */
export function ringReturns(drawing, longest) {
  const a = adjacency(drawing);
  const degree = a.map(sum);
  let shorter = a;
  let counts = product(a, a).map((row, i) => row.map((count, j) => (i === j ? 0 : count)));
  const returns = range(longest - 2).map(() => {
    const longer = product(a, counts).map((row, i) =>
      row.map((count, j) => count - (degree[i] - 1) * shorter[i][j]),
    );
    [shorter, counts] = [counts, longer];
    return counts.map((row, i) => Number(row[i] > 0));
  });
  return transposed(returns);
}

/**
 * Jacobi's method: rotate pairs of axes until the symmetric matrix is diagonal.
 * @param {Matrix} matrix
 * @returns {{ value: number, vector: number[] }[]} From the smallest eigenvalue up.
 */
function eigenvectors(matrix) {
  const a = matrix.map((row) => [...row]);
  const vectors = identity(a.length);
  for (let rotated = true; rotated; ) {
    rotated = false;
    for (let p = 0; p < a.length; p++) {
      for (let q = p + 1; q < a.length; q++) {
        if (Math.abs(a[p][q]) < 1e-14) continue;
        rotated = true;
        const angle = Math.atan((2 * a[p][q]) / (a[q][q] - a[p][p])) / 2;
        const [c, s] = [Math.cos(angle), Math.sin(angle)];
        for (const row of a) [row[p], row[q]] = [c * row[p] - s * row[q], s * row[p] + c * row[q]];
        for (const m of [a, vectors]) {
          [m[p], m[q]] = [
            m[p].map((x, i) => c * x - s * m[q][i]),
            m[p].map((x, i) => s * x + c * m[q][i]),
          ];
        }
        a[p][q] = 0;
        a[q][p] = 0;
      }
    }
  }
  return vectors.map((vector, i) => ({ value: a[i][i], vector })).sort((x, y) => x.value - y.value);
}

/**
 * The eigenvectors above zero of the normalised Laplacian. Ties and signs are settled as in
 * `laplacian_pe`: by a fixed, irregular diagonal matrix, and by the first entry that is not zero.
 * @param {Drawing} drawing
 */
export function smoothVectors(drawing) {
  const a = adjacency(drawing);
  const degree = a.map(sum);
  const laplacian = a.map((row, i) =>
    row.map((entry, j) =>
      i === j ? Math.sign(degree[i]) : entry && -1 / Math.sqrt(degree[i] * degree[j]),
    ),
  );
  const useful = eigenvectors(laplacian).filter(({ value }) => value > 1e-9);
  return useful.map(({ value }, place) => {
    const isTied = (/** @type {{ value: number }} */ other) => Math.abs(other.value - value) < 1e-9;
    const basis = useful.filter(isTied).map(({ vector }) => vector);
    const weighted = basis.map((vector) => vector.map((x, i) => x * Math.sin((i + 1) ** 2)));
    const mix = eigenvectors(product(weighted, transposed(basis)))[
      place - useful.findIndex(isTied)
    ];
    const [vector] = product([mix.vector], basis);
    const sign = Math.sign(vector.find((x) => Math.abs(x) > 1e-6) ?? 1);
    return { value, vector: vector.map((x) => sign * x), tied: basis.length > 1 };
  });
}
