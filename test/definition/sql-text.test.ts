import { expect, test } from 'vitest';
import { bindStatement, mayHoldSql } from '../../src/definition/sql-text.js';

test.each([
  ['select 1 limit:a', 'select 1 limit $1'],
  ["select 'é😀', :b, e'\\' :a', \":a\", :a", "select 'é😀', $2, e'\\' :a', \":a\", $1"],
  ['select x[1:n], x[:n], array[:a], f(k => :b), :select', 'select x[1:n], x[:n], array[$1], f(k => $2), $3'],
  ["select json_object('k':v)", "select json_object('k':v)"],
  ['start < now() and "end" > :a;;', 'start < now() and "end" > $1'],
  ['set local lock_timeout = 1', 'set local lock_timeout = 1'],
  ['set constraints all immediate', 'set constraints all immediate'],
])('%s is bound as %s', (sql, bound) => {
  expect(bindStatement(sql, ['a', 'b', 'select']).text).toBe(bound);
});

test.each([
  ['select 1 = any(:a)', true],
  ["select 'x' not like all (:a)", true],
  ['select :a::timestamp(3) with time zone[]', true],
  ['select cast(:a as public.mood array)', true],
  ['select any_value(:a), (:a::jsonb)[1], 1 = any(array[:a])', false],
])('whether %s takes an array is %s', (sql, isArray) => {
  expect(bindStatement(sql, ['a']).parameters[0]?.isArray).toBe(isArray);
});

test.each([
  ["select '😀', 'a", "The quote ' is never closed.", 13],
  ['select $x$ a', 'The quote $x$ is never closed.', 7],
  ['select "a', 'The quote " is never closed.', 7],
  ['select /* a /* b */', 'This comment is never closed.', 7],
  ["select 'é', $1", 'Write :name in place of $1', 12],
  ['select 1a', 'This cannot be read as SQL: trailing junk', 7],
  ["select 'é'; select 2", 'A step runs one statement.', 12],
  ['-- nothing', 'There is no statement here.', 0],
  ['/* a */ END', 'cannot control the transaction', 8],
  ["prepare transaction 'a'", 'cannot control the transaction', 0],
  ['set local transaction read only', 'cannot control the transaction', 0],
  ['set session characteristics as transaction read only', 'Use SET LOCAL', 0],
  ['set role admin', 'Use SET LOCAL', 0],
  ['set local_preload_libraries = a', 'Use SET LOCAL', 0],
  ['reset all', 'Use SET LOCAL', 0],
  ['discard temp', 'Use SET LOCAL', 0],
  ['deallocate all', 'Use SET LOCAL', 0],
])('%s is refused at the right place', (sql, message, offset) => {
  expect(() => bindStatement(sql, [])).toThrow(
    expect.objectContaining({ message: expect.stringContaining(message), offset }),
  );
});

test('only a definition that has SQL needs the parser', () => {
  expect(mayHoldSql([{ steps: [{ insert: 'sql' }] }, undefined])).toBe(false);
  expect(mayHoldSql([{ steps: [{ steps: [{ sql: 'select 1' }] }] }])).toBe(true);
});
