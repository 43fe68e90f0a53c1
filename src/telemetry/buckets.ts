/** A histogram in plain numbers. */
export class Buckets {
  /** How many values fell up to each bound and above the one before. The last is for those above every bound. */
  readonly counts: number[];
  sum = 0;

  constructor(readonly bounds: readonly number[]) {
    this.counts = new Array(bounds.length + 1).fill(0);
  }

  add(value: number): void {
    let index = 0;
    while (index < this.bounds.length && value > (this.bounds[index] as number)) index++;

    (this.counts[index] as number)++;
    this.sum += value;
  }
}
