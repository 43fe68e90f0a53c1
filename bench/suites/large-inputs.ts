import { largeBody, longMessage, wideRows } from '../large/large-messages.js';
import { manyRejected } from '../large/many-rejected.js';
import { manyTypes } from '../large/many-types.js';
import type { Suite } from '../suite.js';

/** Each figure is from one run. The limits are loose: they are there to catch time that grows faster than the input. */
export const largeInputs: Suite = {
  name: 'large-inputs',
  measurements: [
    { name: 'wide-rows', measure: wideRows },
    { name: 'long-message', measure: longMessage },
    { name: 'large-body', measure: largeBody },
    { name: 'many-types', measure: manyTypes },
    { name: 'many-rejected', measure: manyRejected },
  ],
};
