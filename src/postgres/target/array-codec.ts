import pg from 'pg';
import { checkDepth } from '../../values/json.js';
import { isList } from '../../values/kinds.js';
import { describe } from '../../values/text.js';
import { type Value, ValueError } from '../../values/value.js';
import { checkText, type ScalarCodec } from './scalar-codecs.js';

type Elements = readonly (string | null | Elements)[];

const TEXT_ARRAY_OID: number = 1009;
const parseArray: (text: string) => Elements = pg.types.getTypeParser(TEXT_ARRAY_OID);

export function arrayCodec(element: ScalarCodec, elementName: string): ScalarCodec {
  // A list inside a list is another dimension, unless it can be one element.
  const holdsLists = elementName === 'json' || elementName === 'jsonb';
  // Boxes alone are separated by semicolons. pg does not parse those, so such an array is read as its text.
  const isBox = elementName === 'box';

  function writeElement(value: Value, depth: number): string {
    if (value === null) return 'NULL';
    if (!isList(value) || (holdsLists && depth > 0)) return `"${element.write(value).replace(/["\\]/g, '\\$&')}"`;

    checkDepth(depth);
    return `{${value.map((part) => writeElement(part, depth + 1)).join(isBox ? ';' : ',')}}`;
  }

  function readElements(elements: Elements): Value {
    return elements.map((part) => (typeof part === 'string' ? element.read(part) : part && readElements(part)));
  }

  return {
    write(value) {
      if (isList(value)) return writeElement(value, 0);
      if (typeof value === 'string' && value.startsWith('{')) return checkText(value);
      throw new ValueError(`${describe(value)} is not a list, which an array needs.`, '22P02');
    },
    read: (text) => (isBox ? text : readElements(parseArray(text))),
  };
}
