import { expect, test } from 'vitest';
import { Buckets, histogram, render } from '../../src/telemetry/family.js';

test('a histogram is cumulative, counts a value on a bound below it, and escapes its labels', async () => {
  const value = new Buckets([1, 10]);
  for (const each of [1, 2, 10, 50]) value.add(each);

  const text = await render([histogram('h', 'Help.', [{ labels: { step: 'say "a\\b"' }, value }])]);
  expect(text.trim().split('\n').slice(1)).toEqual([
    '# TYPE h histogram',
    String.raw`h_bucket{step="say \"a\\b\"",le="1"} 1`,
    String.raw`h_bucket{step="say \"a\\b\"",le="10"} 3`,
    String.raw`h_bucket{step="say \"a\\b\"",le="+Inf"} 4`,
    String.raw`h_sum{step="say \"a\\b\""} 63`,
    String.raw`h_count{step="say \"a\\b\""} 4`,
  ]);
});
