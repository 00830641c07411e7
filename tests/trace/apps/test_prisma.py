from tests.support.tracing import down, read, unseen

SCHEMA = """
    datasource db {
      url = "postgresql://x" // }
    }
    model Person {
      id     Int     @id
      mail   String  @map(name: "email_address")
      orders Order[]
      @@map("people")
    }
    model Order {
      // ghost Int
      buyerId Int
      buyer   Person @relation(fields: [buyerId], references: [id])
    }
    """


def test_models_and_the_graphql_types_named_after_them():
    types = "type Person { id: ID!\n mail: String }\ntype Order { buyer_id: Int }\ntype Other { mail: String }"
    repository = read({"schema.prisma": SCHEMA, "api.graphql": types})
    assert [str(item) for item in repository.trace("people.email_address").downstream] == [
        "ORM model Person.mail (schema.prisma:6)",
        "GraphQL type Person.mail (api.graphql:2)",
    ]
    assert down(repository, "Order.buyerId") == {"Order.buyerId", "Order.buyer_id"}
    assert down(repository, "people.id") == {"Person.id", "Order"}


def test_a_broken_schema_is_named():
    repository = read({"schema.prisma": SCHEMA + "model Cut {\n x Int", "a.gql": "type {"})
    assert [entry.partition(":")[0] for entry in unseen(repository, "people")] == ["schema.prisma", "a.gql"]
