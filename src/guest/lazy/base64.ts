const invalid = () => new DOMException("Invalid character", "InvalidCharacterError");

export function btoa(data: string): string {
  const text = String(data);
  if (/[\u0100-\uffff]/.test(text)) throw invalid();
  return Buffer.from(text, "latin1").toString("base64");
}

export function atob(data: string): string {
  let text = String(data).replace(/[\t\n\f\r ]/g, "");
  if (text.length % 4 === 0) text = text.replace(/==?$/, "");
  if (text.length % 4 === 1 || /[^A-Za-z0-9+/]/.test(text)) throw invalid();
  return Buffer.from(text, "base64").toString("latin1");
}
