import { isLookup, PARAMETER } from './steps.js';

// The reference: each message by itself, with real commits and rollbacks, and none of Rowgate's code.

class Failure extends Error {}

/** What the data or a trigger may cause. Any other error is a mistake in the scenario. */
const isRefusal = (error) =>
  error instanceof Failure ||
  /^2[23]/.test(error.code) ||
  ['exec_stmt_raise', 'ExecWithCheckOptions'].includes(error.routine);

const STATUSES = { success: 'succeeded', failed: 'dead', retry: 'retrying' };

export class Message {
  status = '';
  readonly errors: string[] = [];
  /** The rows that its table steps looked up, each with whether it committed a change to that row. */
  readonly lookups = new Map<string, boolean>();
  /** The places that it reached before any failure, error or rollback. From these, running again changes nothing. */
  readonly quietPlaces: { row: number; stop: string }[] = [];
  /** Whether a second attempt would need recorded results, which the reference does not keep. */
  isHalfDone = false;

  private attempt = 0;
  private isQuiet = true;
  private readonly done = new Set<number>();
  private pending: string[] = [];
  private hasPendingWrite = false;
  private row: any;

  constructor(
    private readonly client,
    private readonly scenario,
    readonly rows,
  ) {}

  async run() {
    this.attempt++;
    await this.client.query('begin');
    try {
      this.status = await this.runRows();
    } finally {
      await this.client.query(this.scenario.outlivesTransaction ? 'rollback; discard temp; reset app.tag' : 'rollback');
    }
  }

  private log(row, origin, severity = 'error') {
    this.errors.push(`${this.rows[0].m} row ${row ?? '-'} ${origin ?? '-'} ${severity}`);
  }

  private async runRows() {
    const whole = this.scenario.commit === 'message';
    const broken = await this.check();
    let rejected = broken.some((names) => names.length > 0);

    if (whole && rejected) {
      for (const [index, names] of broken.entries()) for (const name of names) this.log(index + 1, name);
      this.log(broken.findLastIndex((names) => names.length > 0) + 1, undefined, 'fatal');
      return 'dead';
    }

    for (const [index, fields] of this.rows.entries()) {
      const row = { fields, number: index + 1, results: {}, errors: [] as any[], end: undefined as any, wrote: false };
      for (const name of broken[index]) this.log(row.number, name);
      if (broken[index].length > 0 || this.done.has(row.number)) continue;
      this.row = row;
      await this.runSteps(this.scenario.steps);

      const spoils = () => whole && (row.errors.length > 0 || (row.end && row.end.status !== 'success'));
      if (!spoils() && (!whole || row.end || index === this.rows.length - 1)) await this.commit(undefined);
      if (spoils()) {
        await this.rollback();
        if (!row.end || row.end.status === 'success') row.end = { status: 'failed', step: row.errors[0] };
      }

      if (!whole && !row.end && row.errors.length === 0) this.done.add(row.number);
      else this.isHalfDone ||= row.wrote;

      for (const step of row.errors) this.log(row.number, step);
      rejected ||= row.errors.length > 0;
      this.isQuiet &&= !rejected;
      if (!row.end) continue;

      if (row.end.status !== 'retry') this.log(row.number, row.end.step, 'fatal');
      return STATUSES[row.end.status];
    }
    return rejected ? 'dead' : 'succeeded';
  }

  /** For each row, the names of the checks that it breaks. */
  private async check() {
    const broken: string[][] = this.rows.map(() => []);
    for (const [index, row] of this.rows.entries()) {
      for (const check of this.scenario.checks) if (await this.breaks(check, row)) broken[index].push(check.name);
    }
    return broken;
  }

  private async breaks(check, { x, y, v }) {
    if (check.notNull) return y === null;
    if (check.condition) return v >= 3;
    if (x === null) return false;
    if (check.unique) return this.rows.filter((row) => row.x === x).length > 1;
    return (await this.client.query(`select from ${check.references} where k = $1`, [x])).rowCount === 0;
  }

  private async commit(step) {
    try {
      await this.client.query('commit; begin');
    } catch (error) {
      if (!isRefusal(error)) throw error;
      await this.client.query('begin');
      this.forgetPending();
      this.row.errors.push(step);
      if (this.row.end?.status === 'success') this.row.end = undefined;
      return false;
    }

    for (const written of this.pending) this.lookups.set(written, true);
    this.row.wrote ||= this.hasPendingWrite;
    this.isHalfDone ||= this.scenario.commit === 'message';
    this.forgetPending();
    return true;
  }

  private async rollback() {
    await this.client.query('rollback; begin');
    this.forgetPending();
    this.isQuiet = false;
  }

  private forgetPending() {
    this.pending = [];
    this.hasPendingWrite = false;
  }

  /** False if the row has stopped. */
  private async runSteps(steps) {
    for (let index = 0; index < steps.length; ) {
      const step = steps[index];
      const rule = step.kind === 'forEach' ? await this.loop(step) : await this.ruleFor(step);
      if (!rule) return false;

      if (rule.log) this.row.errors.push(step.name);
      if (rule.action in STATUSES) this.row.end = { status: rule.action, step: step.name };

      const commits = rule.transaction === 'commit' || (this.scenario.commit === 'step' && this.hasPendingWrite);
      if (rule.transaction === 'rollback') await this.rollback();
      else if (commits && !(await this.commit(step.name))) return false;

      if (rule.action === 'continue') index++;
      else if (rule.action === 'goto') index = steps.findIndex(({ name }) => name === rule.target);
      else return rule.action === 'nextItem';
    }
    return true;
  }

  private async loop(step) {
    for (const [index, item] of this.row.fields.items.entries()) {
      Object.assign(this.row, { item, position: index + 1 });
      for (const { name } of step.steps) delete this.row.results[name];
      if (!(await this.runSteps(step.steps))) return undefined;
    }
    return { action: 'continue' };
  }

  private async ruleFor(step) {
    const { row } = this;
    const place = step.inLoop ? `${step.name}/${row.position}` : step.name;
    if (this.isQuiet && row.errors.length === 0) this.quietPlaces.push({ row: row.number, stop: place });
    if (this.attempt === 1 && row.fields.stop === place) return { action: 'retry', transaction: 'rollback' };

    const { never, above, covered, found, step: lookup } = step.when ?? {};
    const { count, first } = row.results[lookup] ?? {};
    const skips =
      never || row.fields.v <= above || (found !== undefined && (count === undefined || count > 0 !== found));
    if (skips) return { action: 'continue' };
    if (covered && (first?.v ?? Number.NaN) < row.fields.v)
      return { action: 'nextRow', log: true, transaction: 'rollback' };

    return step.on[await this.outcomeOf(step)];
  }

  private async outcomeOf(step) {
    await this.client.query('savepoint step');
    try {
      const { rowCount, rows } = await this.perform(step);
      const count = rowCount ?? 1;
      this.row.results[step.name] = { count, first: rows[0] };
      this.hasPendingWrite ||= !isLookup(step);
      return ['zero', 'one'][count] ?? 'many';
    } catch (error) {
      if (!isRefusal(error)) throw error;
      await this.client.query('rollback to step');
      this.row.results[step.name] = { count: 0 };
      this.isQuiet = false;
      return 'failure';
    }
  }

  private valueOf(value) {
    if (value.field) return this.row.fields[value.field];
    if (value.item) return this.row.item;
    if (value.value) return value.value;
    // Of a row that is being inserted. An update adds to its target in SQL.
    if (value.bump) return 1;

    const result = this.row.results[value.step];
    return (value.count ? result?.count : result?.first?.[value.seen]) ?? null;
  }

  private valuesOf(values) {
    return Object.fromEntries(Object.entries(values).map(([column, value]) => [column, this.valueOf(value)]));
  }

  private async perform(step) {
    const { table, kind } = step;
    if (kind === 'sql') return this.runSql(step);
    if (kind === 'insert') return this.insert(table, this.valuesOf(step.set));

    const match = this.valuesOf(step.match);
    if (kind === 'upsert' && Object.values(match).includes(null)) throw new Failure();

    const found = await this.find(step, match);
    if (kind === 'seek') return found;
    if (kind === 'upsert' && found.rowCount === 0) {
      return this.insert(table, { ...match, ...this.valuesOf(step.set), creator: this.row.fields.m });
    }
    if (found.rowCount > 1 && !step.multiple) throw new Failure();

    const targets = found.rows.filter(({ v }) => !step.onlyIfBelow || (v !== null && v < step.onlyIfBelow));
    return targets.length === 0
      ? { rowCount: 0, rows: [] }
      : this.change(
          step,
          targets.map(({ id }) => id),
        );
  }

  private runSql({ text, params }) {
    const names = Object.keys(params);
    const numbered = text.replace(PARAMETER, (_, name) => `$${names.indexOf(name) + 1}`);
    return this.client.query(numbered, Object.values(this.valuesOf(params)));
  }

  private async find({ table, latest }, match) {
    const where = Object.keys(match).map((column, index) => `${column} = $${index + 1}`);
    const text = `select * from ${table} where ${where.join(' and ')} order by ${latest ? `${latest} desc,` : ''} k, v`;
    const found = await this.client.query(text, Object.values(match));

    const byKey = where.length === 1 && match.k ? [`${table} key ${match.k}`] : [];
    const byId = found.rows.flatMap(({ id }) => (id ? [`${table} row ${id}`] : []));
    for (const name of [...byKey, ...byId]) if (!this.lookups.has(name)) this.lookups.set(name, false);
    return found;
  }

  private async insert(table, values) {
    const places = Object.keys(values).map((_, index) => `$${index + 1}`);
    const text = `insert into ${table} (${Object.keys(values)}) values (${places}) returning k`;
    const result = await this.client.query(text, Object.values(values));

    this.pending.push(...result.rows.map(({ k }) => `${table} key ${k}`).filter((name) => this.lookups.has(name)));
    return result;
  }

  private async change({ kind, table, set = {} }, ids) {
    const values = [ids];
    const assignments = Object.entries<any>(set).map(
      ([column, value]) => `${column} = ${value.bump ? 'coalesce(v, 0) + 1' : `$${values.push(this.valueOf(value))}`}`,
    );
    const head = kind === 'delete' ? `delete from ${table}` : `update ${table} set ${assignments}`;
    const result = await this.client.query(`${head} where id = any($1) returning id`, values);

    this.pending.push(...result.rows.map(({ id }) => `${table} row ${id}`));
    return result;
  }
}
