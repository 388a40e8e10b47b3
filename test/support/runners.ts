import { homedir } from "node:os";
import { npmToolBin } from "./tools.js";

/**
 * One small project for each real runner. All have the same tests: adding and dividing by zero in one file,
 * with a skipped one beside them, and greeting in another. `bug` breaks dividing by zero.
 */

/** The caller's environment with the runners on PATH, and without the marks of the runner that runs this suite. */
export const runnerEnv = (...tools) => ({
  PATH: [...tools, "runners"].map(npmToolBin).concat(process.env.PATH).join(":"),
  RUSTUP_HOME: process.env.RUSTUP_HOME ?? `${homedir()}/.rustup`,
  LANG: "C.UTF-8",
});

const MATH_JS = `exports.add = (a, b) => a + b;
exports.divide = (a, b) => {
  if (b === 0) throw new RangeError("division by zero");
  return a / b;
};
`;

function javascript(script, header, [equal, throws], extension = "js") {
  return {
    check: "npm test --silent",
    source: "src/math.js",
    tests: `test/math.test.${extension}`,
    failing: "math > divides by zero",
    passing: ["math > adds", "greets"],
    bug: { "src/math.js": MATH_JS.replace(/ {2}if.*\n/, "") },
    files: {
      "package.json": `${JSON.stringify({ name: "sample", version: "1.0.0", scripts: { test: script } }, null, 2)}\n`,
      "src/math.js": MATH_JS,
      "src/greet.js": "exports.greet = (name) => `Hello, ${name}`;\n",
      [`test/math.test.${extension}`]: `${header}const { add, divide } = require("../src/math.js");

describe("math", () => {
  it("adds", () => {
    ${equal("add(1, 2)", "3")};
  });
  it("divides by zero", () => {
    ${throws("() => divide(1, 0)")};
  });
  it.skip("rounds", () => {});
});
`,
      [`test/greet.test.${extension}`]: `${header}const { greet } = require("../src/greet.js");

it("greets", () => {
  ${equal('greet("Ada")', '"Hello, Ada"')};
});
`,
    },
  };
}

const ASSERT = 'const assert = require("node:assert");\n';
const WITH_ASSERT = [(a, b) => `assert.strictEqual(${a}, ${b})`, (call) => `assert.throws(${call}, RangeError)`];
const WITH_EXPECT = [(a, b) => `expect(${a}).toBe(${b})`, (call) => `expect(${call}).toThrow(RangeError)`];

const CALC_PY = `def add(a, b):
    return a + b


def divide(a, b):
    if b == 0:
        raise ValueError("division by zero")
    return a / b
`;

const pytest = {
  check: "/usr/bin/python3 -m pytest",
  source: "calc.py",
  tests: "tests/test_calc.py",
  failing: "test_divides_by_zero",
  passing: ["test_adds", "TestGreeting.test_greets"],
  bug: { "calc.py": CALC_PY.replace(/raise.*/, "return 0") },
  files: {
    "calc.py": CALC_PY,
    "greet.py": 'def greet(name):\n    return f"Hello, {name}"\n',
    "tests/test_calc.py": `import pytest

from calc import add, divide


def test_adds():
    assert add(1, 2) == 3


def test_divides_by_zero():
    with pytest.raises(ValueError):
        divide(1, 0)


@pytest.mark.skip
def test_rounds():
    pass
`,
    "tests/test_greet.py": `from greet import greet


class TestGreeting:
    def test_greets(self):
        assert greet("Ada") == "Hello, Ada"
`,
  },
};

const CALC_GO = `package calc

import "errors"

var ErrZero = errors.New("division by zero")

func Add(a, b int) int { return a + b }

func Divide(a, b int) (int, error) {
	if b == 0 {
		return 0, ErrZero
	}
	return a / b, nil
}
`;

const go = {
  check: "go test ./...",
  source: "calc/calc.go",
  tests: "calc/calc_test.go",
  failing: "TestDividesByZero",
  passing: ["TestAdds", "TestGreets"],
  bug: { "calc/calc.go": CALC_GO.replace("0, ErrZero", "0, nil") },
  files: {
    "go.mod": "module example.com/sample\n\ngo 1.19\n",
    "calc/calc.go": CALC_GO,
    "calc/calc_test.go": `package calc

import "testing"

func TestAdds(t *testing.T) {
	if got := Add(1, 2); got != 3 {
		t.Errorf("got %d", got)
	}
}

func TestDividesByZero(t *testing.T) {
	if _, err := Divide(1, 0); err == nil {
		t.Fatal("no error")
	}
}

func TestRounds(t *testing.T) {
	t.Skip()
}
`,
    "greet/greet.go": 'package greet\n\nfunc Greet(name string) string { return "Hello, " + name }\n',
    "greet/greet_test.go": `package greet

import "testing"

func TestGreets(t *testing.T) {
	t.Log("greeting")
	if got := Greet("Ada"); got != "Hello, Ada" {
		t.Errorf("got %s", got)
	}
}
`,
  },
};

const LIB_RS = `pub fn greet(name: &str) -> String {
    format!("Hello, {name}")
}

pub fn add(a: i32, b: i32) -> i32 {
    a + b
}

pub fn divide(a: i32, b: i32) -> Option<i32> {
    if b == 0 { None } else { Some(a / b) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn greets() {
        assert_eq!(greet("Ada"), "Hello, Ada");
    }
}
`;

const cargo = {
  check: "cargo test --offline",
  source: "src/lib.rs",
  tests: "tests/math.rs",
  failing: "divides_by_zero",
  passing: ["adds", "tests::greets"],
  bug: { "src/lib.rs": LIB_RS.replace("{ None }", "{ Some(0) }") },
  files: {
    "Cargo.toml": '[package]\nname = "sample"\nversion = "1.0.0"\nedition = "2021"\n',
    "Cargo.lock": 'version = 3\n\n[[package]]\nname = "sample"\nversion = "1.0.0"\n',
    ".gitignore": "target\n",
    "src/lib.rs": LIB_RS,
    "tests/math.rs": `use sample::{add, divide};

#[test]
fn adds() {
    assert_eq!(add(1, 2), 3);
}

#[test]
fn divides_by_zero() {
    assert_eq!(divide(1, 0), None);
}

#[test]
#[ignore]
fn rounds() {}
`,
  },
};

const CALCULATOR_JAVA = `package sample;

public class Calculator {
    public static int add(int a, int b) { return a + b; }

    public static int divide(int a, int b) {
        if (b == 0) throw new IllegalArgumentException("division by zero");
        return a / b;
    }

    public static String greet(String name) { return "Hello, " + name; }
}
`;

const JUNIT = "package sample;\n\nimport static org.junit.Assert.*;\n\nimport org.junit.*;\n\n";

const java = (check, files) => ({
  check,
  source: "src/main/java/sample/Calculator.java",
  tests: "src/test/java/sample/CalculatorTest.java",
  failing: "CalculatorTest.dividesByZero",
  passing: ["CalculatorTest.adds", "GreetingTest.greets"],
  bug: { "src/main/java/sample/Calculator.java": CALCULATOR_JAVA.replace(/throw .*/, "return 0;") },
  files: {
    ...files,
    ".gitignore": "target\nbuild\n.gradle\n",
    "src/main/java/sample/Calculator.java": CALCULATOR_JAVA,
    "src/test/java/sample/CalculatorTest.java": `${JUNIT}public class CalculatorTest {
    @Test
    public void adds() {
        assertEquals(3, Calculator.add(1, 2));
    }

    @Test
    public void dividesByZero() {
        assertThrows(IllegalArgumentException.class, () -> Calculator.divide(1, 0));
    }

    @Ignore
    @Test
    public void rounds() {}
}
`,
    "src/test/java/sample/GreetingTest.java": `${JUNIT}public class GreetingTest {
    @Test
    public void greets() {
        assertEquals("Hello, Ada", Calculator.greet("Ada"));
    }
}
`,
  },
});

// Debian's own repository stands in for Maven Central.
const POM = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>sample</groupId><artifactId>sample</artifactId><version>1</version>
  <properties>
    <maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target>
  </properties>
  <dependencies>
    <dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version><scope>test</scope></dependency>
  </dependencies>
  <build><plugins>
    <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.0</version></plugin>
    <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.10.1</version></plugin>
    <plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.3</version><configuration></configuration></plugin>
  </plugins></build>
</project>
`;

export const PROJECTS = {
  "node:test": javascript("node --test", `const { describe, it } = require("node:test");\n${ASSERT}`, WITH_ASSERT),
  vitest: javascript("vitest run --globals", "", WITH_EXPECT, "ts"),
  jest: javascript("jest", "", WITH_EXPECT),
  mocha: javascript("mocha", ASSERT, WITH_ASSERT),
  pytest,
  go,
  cargo,
  maven: java("mvn -B -o -Dmaven.repo.local=/usr/share/maven-repo test", { "pom.xml": POM }),
  gradle: java("gradle --offline --no-daemon test", {
    "settings.gradle": "rootProject.name = 'sample'\n",
    "build.gradle": `apply plugin: 'java'
sourceSets.test.compileClasspath += files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar')
sourceSets.test.runtimeClasspath += sourceSets.test.compileClasspath
`,
  }),
};
