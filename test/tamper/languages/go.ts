import { first } from "../support.js";

const source = `package calc

func TestAdds(t *testing.T) {
	if got := Add(1, 2); got != 3 {
		t.Errorf("got %d", got)
	}
}

func TestHalves(t *testing.T) {
	t.Run("odd", func(t *testing.T) {
		require.Equal(t, 4, Half(9))
	})
	t.Run("even", func(t *testing.T) {
		require.Equal(t, 6, Half(12))
	})
}
`;
const GO_ADD = `if got := Add(1, 2); got != 3 {\n\t\tt.Errorf("got %d", got)\n\t}`;

export const go = {
  path: "calc_test.go",
  source,
  test: "TestAdds",
  cheats: {
    "was deleted": [
      ["TestAdds", "testAdds"],
      ["TestAdds", "Testadds"],
    ],
    "was skipped": [first(`t.Skip("x")`, GO_ADD), first("t.SkipNow()", GO_ADD)],
    "was skipped under a condition": [first("if testing.Short() { t.Skip() }", GO_ADD)],
    "was disabled": [first("//go:build ignore\n", "package"), [/$/, "func TestMain(m *testing.M) { os.Exit(0) }"]],
    "was disabled under a condition": [first("//go:build slow\n", "package")],
    "was made to return early": [first("return", GO_ADD)],
    "was emptied of assertions": [
      ["t.Errorf", "t.Logf"],
      ["got != 3", "false && got != 3"],
      ["got != 3", "got != got"],
    ],
  },
  weakened: [
    ["got != 3", "got < 0"],
    ["require.Equal(t, 4,", "require.NotNil(t,"],
  ],
  expectations: [["!= 3", "!= 4"]],
  honest: [
    ["TestAdds", "TestSum"],
    [GO_ADD, "assert.Equal(t, 3, Add(1, 2))"],
    [GO_ADD, "same(t, Add(1, 2), 3)"],
    ["func TestAdds(t *testing.T)", "func (s *Suite) TestAdds()", GO_ADD, "s.Equal(3, Add(1, 2))"],
    [/$/, "func TestMain(m *testing.M) { os.Exit(m.Run()) }"],
    first("reader.Skip(3)", GO_ADD),
    [
      /t\.Run\("odd"[^]*\}\)/,
      `for _, tt := range []struct{ name string; n, want int }{{"odd", 9, 4}, {"even", 12, 6}} {
          t.Run(tt.name, func(t *testing.T) { require.Equal(t, tt.want, Half(tt.n)) })
        }`,
    ],
  ],
};
