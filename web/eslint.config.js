import typescript from "typescript-eslint";

export default typescript.config(typescript.configs.strict, {
  rules: {
    // Names and source text come from the profiled program, and must stay text.
    "no-restricted-syntax": [
      "error",
      {
        selector:
          ":matches(Identifier, JSXIdentifier)[name=/^(dangerouslySetInnerHTML|innerHTML|outerHTML|insertAdjacentHTML)$/]",
        message: "Build elements, not markup.",
      },
    ],
  },
});
