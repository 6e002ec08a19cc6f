import { URL, URLSearchParams } from "whatwg-url";

/** A realm freezes what this file declares. This leads it to classes that the library keeps to itself. */
const _samples = new URL("a:b").searchParams.keys();

export { URL, URLSearchParams };
