/** Lets so many go at once, in the order in which they asked. */
export class Slots {
  private readonly waiting: (() => void)[] = [];
  private served = 0;

  constructor(private free: number) {}

  async hold<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.free > 0) this.free--;
    else await new Promise<void>((resolve) => this.waiting.push(resolve));

    try {
      return await work();
    } finally {
      if (this.served < this.waiting.length) this.waiting[this.served++]?.();
      else this.free++;
    }
  }
}
