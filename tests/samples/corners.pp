<!DOCTYPE PickedPoints>
<PickedPoints>
 <point x="0" y="0" z="0" active="1" name="heel"/>
 <point x="1" y="0" z="0" active="1" name="toe"/>
 <point x="0" y="0" z="9" active="1" name="crown"/>
</PickedPoints>
