import { URL, URLSearchParams } from "whatwg-url";

/** A realm freezes what this file declares. These lead it to classes that the library keeps to itself. */
const _samples = [new URL("a:b"), new URLSearchParams().keys()];

export { URL, URLSearchParams };
