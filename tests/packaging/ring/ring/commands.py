import click

click.echo("loading the commands", err=True)


@click.command()
@click.argument("distance", type=float)
def laps(distance):
    click.echo(distance / 100)
