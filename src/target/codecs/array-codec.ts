import pg from 'pg';
import { checkDepth } from '../../values/json/json.js';
import { describe } from '../../values/text.js';
import { isList, type Value, ValueError } from '../../values/value.js';
import { checkText, quoteElement, type ScalarCodec } from './scalar-codecs.js';

type Elements = readonly (string | null | Elements)[];

const TEXT_ARRAY_OID: number = 1009;
const parseArray: (text: string) => Elements = pg.types.getTypeParser(TEXT_ARRAY_OID);

/** Postgres would read the likes of 03/04/2027 or a bare number by its own guess, so each element is checked. */
const TIME_TYPES = new Set(['date', 'time', 'timetz', 'timestamp', 'timestamptz', 'interval']);

export function arrayCodec(element: ScalarCodec, elementName: string): ScalarCodec {
  // A list inside a list is another dimension, unless it can be one element.
  const holdsLists = elementName === 'json' || elementName === 'jsonb';
  // Boxes alone are separated by semicolons. pg does not parse those, so such an array is read as its text.
  const isBox = elementName === 'box';

  function writeElement(value: Value, depth: number): string {
    if (value === null) return 'NULL';
    if (!isList(value) || (holdsLists && depth > 0)) return quoteElement(element.write(value));

    checkDepth(depth);
    return `{${value.map((part) => writeElement(part, depth + 1)).join(isBox ? ';' : ',')}}`;
  }

  function readElements(elements: Elements): Value {
    return elements.map((part) => (typeof part === 'string' ? element.read(part) : part && readElements(part)));
  }

  return {
    write(value) {
      if (isList(value)) return writeElement(value, 0);
      if (typeof value !== 'string' || !value.startsWith('{')) throw notAList(value);
      return TIME_TYPES.has(elementName) ? writeElement(elementsIn(value), 0) : checkText(value);
    },
    read: (text) => (isBox ? text : readElements(parseArray(text))),
  };
}

/** No date or time holds a brace or a comma, and JSON's parser is strict where pg's passes over what it cannot read. */
function elementsIn(text: string): Elements {
  const json = text.replace(/[^{},]+/g, (written) => {
    const element = written.trim();
    if (/^(?:null)?$/i.test(element)) return element.toLowerCase();
    return JSON.stringify(element.replace(/^"(.*)"$/, '$1'));
  });

  try {
    return JSON.parse(json.replaceAll('{', '[').replaceAll('}', ']'));
  } catch {
    throw notAList(text);
  }
}

function notAList(value: Value): ValueError {
  return new ValueError(`${describe(value)} is not a list, which an array needs.`, '22P02');
}
